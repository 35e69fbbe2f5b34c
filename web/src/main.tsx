import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/parts.css";
import "./styles/gpus.css";
import "./styles/charts.css";

import { render } from "preact";
import { startSession } from "./api/session";
import { App } from "./App";
import { keepFocus } from "./focus";

startSession();
keepFocus();
render(<App />, document.body);
