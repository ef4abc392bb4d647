import { stringFormat } from "../../api/validation/formats.ts";
import { dns1035Label, dnsLabel, dnsSubdomain, labelValue, qualifiedName } from "../../api/validation/names.ts";
import { scanCost } from "../meter.ts";
import { func, method, type Overload } from "../overload.ts";
import { listType, opaqueType, optionalType, STRING } from "../types.ts";
import { LibraryValue, Optional, type Value } from "../values.ts";

type Faults = (text: string) => readonly string[];

class NamedFormat extends LibraryValue {
  readonly faults: Faults;

  constructor(faults: Faults) {
    super();
    this.faults = faults;
  }

  get typeName(): string {
    return FORMAT.name;
  }

  equals(other: Value): boolean {
    return other === this;
  }
}

const FORMAT = opaqueType("kubernetes.NamedFormat", NamedFormat);

function openApi(name: string, fault: string): Faults {
  return (text) => (stringFormat(name)?.(text) ? [] : [fault]);
}

export function namedFormats(): Overload[] {
  const table: Readonly<Record<string, Faults>> = {
    dns1123Label: dnsLabel.faults,
    dns1123Subdomain: dnsSubdomain.faults,
    dns1035Label: dns1035Label.faults,
    dns1123LabelPrefix: (text) => dnsLabel.faults(text, true),
    dns1123SubdomainPrefix: (text) => dnsSubdomain.faults(text, true),
    dns1035LabelPrefix: (text) => dns1035Label.faults(text, true),
    qualifiedName: qualifiedName.faults,
    labelValue: labelValue.faults,
    uri: openApi("uri", "invalid URI"),
    uuid: openApi("uuid", "does not match the UUID format"),
    byte: openApi("byte", "invalid base64"),
    date: openApi("date", "invalid date"),
    datetime: openApi("datetime", "invalid datetime"),
  };
  const formats = new Map(Object.entries(table).map(([name, faults]) => [name, new NamedFormat(faults)]));
  const validate = (format: NamedFormat, text: string): Optional => {
    const faults = format.faults(text);
    return faults.length > 0 ? new Optional(faults) : Optional.none;
  };
  return [
    func("format.named", [STRING], optionalType(FORMAT), (name) => new Optional(formats.get(name))),
    ...Array.from(formats, ([name, format]) => func(`format.${name}`, [], FORMAT, () => format)),
    method("validate", [FORMAT, STRING], optionalType(listType(STRING)), validate, {
      cost: (_, text) => 8 * scanCost(text + 1),
      estimate: (_, text) => 32 * scanCost(text.size),
    }),
  ];
}
