import re

import pytest
import yaml
from driver import InvalidGroup, failure
from harness import REPOSITORY

PAGE = (REPOSITORY / "docs/clouds.md").read_text()


@pytest.mark.parametrize(("heading", "name"), [("AWS", "aws"), ("GCP", "gcp"), ("Alibaba Cloud", "alibaba")])
def test_the_examples_get_as_far_as_the_credentials(start_driver, heading, name):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    manifest, *snippets = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", section, re.DOTALL))
    group = manifest["spec"]
    group[name]["endpoint"] = "http://127.0.0.1:1"
    provider = start_driver({})
    for snippet in [{}, *snippets]:
        assert failure(provider.offers, group | snippet).message.startswith("no credentials")
    with pytest.raises(InvalidGroup, match="extraParams"):
        provider.offers(group | {"extraParams": {"name" if name == "gcp" else "ClientToken": "mine"}})
