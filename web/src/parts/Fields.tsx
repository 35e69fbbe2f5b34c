import type { InputHTMLAttributes } from "preact";
import { useEffect, useId, useState } from "preact/hooks";

interface Labelled {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

type TextProps = Labelled & { hint?: string; wide?: boolean } & Omit<
    InputHTMLAttributes,
    "onChange" | "value"
  >;

export function TextField({ label, value, onChange, hint, wide, ...rest }: TextProps) {
  const id = useId();
  return (
    <div class={wide ? "field wide" : "field"}>
      <label for={id}>{label}</label>
      <input
        {...(rest as object)}
        id={id}
        value={value}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        aria-describedby={hint && `${id}-hint`}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** An option is its own label, or a value and a label. A value that is not among them is still shown. */
export function Choice({
  label,
  value,
  onChange,
  options,
}: Labelled & { options: (string | [string, string])[] }) {
  const id = useId();
  const pairs = options.map((each) => (typeof each === "string" ? [each, each] : each));
  if (!pairs.some(([known]) => known === value)) pairs.push([value, value]);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {pairs.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** `value`, once typing has paused. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
