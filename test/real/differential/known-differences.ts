/**
 * Where Berth knowingly answers otherwise than Kubernetes. `lines` matches the suite's report lines, and `note`
 * must stand in `docs/differences.md`. An entry that no longer matches anything fails the suite.
 */
export const knownDifferences: { lines: RegExp; note: string }[] = [
  {
    lines:
      /resource\.k8s\.io.* \| body\.causes: real "[^"]*(cel\.expression|adminAccess)[^"]*", berth "(?![^"]*(cel\.expression|adminAccess))/,
    note: "Device selectors and admin access are checked once the rest of the object is valid, so their faults are reported by themselves",
  },
  {
    lines: /\| body\.causes: real "[^"]*(spec\.metadata\.uID|status\.claims\[)/,
    note: "A fault names the field as it is written, where Kubernetes says `spec.metadata.uID` or `status.claims`",
  },
  {
    lines: /validRange(\.step = "-1"|.*"step":"-1".*) \| code: real 20[01], berth 422/,
    note: "The `step` of a capacity's range must be above zero",
  },
  {
    lines:
      /(resource\.k8s\.io|ResourceSlice).* \| body\.(metadata\.managedFields(.*f:(devices|timeAdded): real \{\}, berth nothing|: real nothing.*k:\{\})|\S+: real null, berth \[\])/,
    note: "In `resource.k8s.io`, an empty list that is required stays `[]`, and nobody manages a slice's empty `devices` or a defaulted `timeAdded`",
  },
  {
    lines: /\| code: real (500|0), berth 4\d\d/,
    note: "Bad input that Kubernetes answers with 500, or by hanging up, gets a 4xx",
  },
  {
    lines: /^(?!.*custom resource).*: real null, berth nothing/,
    note: "In built-in kinds, an unset time or list is left out where Kubernetes writes `null`",
  },
  {
    lines:
      /^formats: .*(absent|widgets) application\/(yaml|vnd.kubernetes.protobuf)[^|]*\| (type|body): |^formats: .*absent text\/html,.*\| type: /,
    note: "An error is always a Status in JSON, whatever encoding was asked for",
  },
  {
    lines: /\| (type: real "text\/plain; charset=utf-8", berth "application\/json"|body: real "404 page not found)/,
    note: "A path in an unknown group gets a Status, not plain text",
  },
  { lines: /^formats: .* application\/\* \| code: real 406/, note: "`Accept: application/*` gets JSON, not 406" },
  {
    lines: /^apply: emptying an object \| \{\} \| code: real 422, berth 200/,
    note: "Applying `{}` over members that the applier set leaves `{}`, where Kubernetes makes it `null` and may refuse that",
  },
  {
    lines: /^apply: through two versions \| a renamed field \| code: real 409, berth 200/,
    note: "Apply compares managers by path, so it sees no conflict over a field that another version names differently",
  },
  { lines: /^create: .*"null" \| code: real 422, berth 400/, note: "A body of `null` gets 400, not 422" },
  {
    lines: /^limits \| nested 5000 deep \| code: real 201, berth 400/,
    note: "Objects may nest 1,000 deep, not 10,000",
  },
  {
    lines: /^64-bit integers .*:(1e3|1\.0)}" \| code: real 400, berth 201/,
    note: "An integer field accepts `1.0` and `1e3`",
  },
  {
    lines:
      /^discovery: .*resources\.(componentstatuses|(nodes|pods|services)(\/|\.subresources\.)(proxy|portforward)): .*berth nothing/,
    note: "Not served: `componentstatuses`, and the `proxy` and `portforward` subresources",
  },
  {
    lines:
      /\| body\.metadata\.managedFields.*\.(f:(restartPolicy(Rules)?|hostnameOverride|stopSignal|fileKeyRef|clusterTrustBundle|podCertificate|configSource|config|allocatedResourcesStatus|internalTrafficPolicy)|f:volumes(\.k:\S+)?|f:volumeMounts(\.k:\S+)?): real .*, berth nothing|status\.config = \{\} \| body\.metadata\.managedFields/,
    note: "A field of a feature that is off by default is dropped along with its manager, which Kubernetes keeps",
  },
  {
    lines:
      /\.?(claims|supplementalGroups|finalizers|ownerReferences|managedFields|binaryData|requests) = (\[\]|\{\}) \| (code: real 422, berth 20|body\.causes: )|spec\.limits: real null, berth \[\]/,
    note: "An empty list or map counts as unset, also where Kubernetes forbids the field or holds it immutable",
  },
  {
    lines:
      /persistentvolumes.*\| (code: real 201, berth 422|body\.causes: ).*spec\.flexVolume: Forbidden: may not specify more than 1|persistentvolumes.*berth "[^"]*FieldValueForbidden spec\.flexVolume/,
    note: "A PersistentVolume with a `flexVolume` beside another source is refused",
  },
  {
    lines: /\| code: real 20\d, berth 422 .*provided port is not in the valid range/,
    note: "A dry run checks the range of a node port, which Kubernetes leaves to the real write",
  },
  {
    lines:
      /(with secrets[^|]*|spec = \{\}|spec(\.limits)? removed|spec\.limits = \[\]) \| body\.metadata\.managedFields: real nothing/,
    note: "Managers are recorded for an object with an empty item in a keyed list, or with only an empty spec, where Kubernetes records none",
  },
  {
    lines: /^definitions: .*real "InternalError \S+x-kubernetes-validations"/,
    note: "A rule on a field without a type is refused with the cause `FieldValueInvalid`, not `InternalError`",
  },
  {
    lines:
      /^(sample validatingadmissionpolic|sample corners|admission policies).*\| warnings: real "", berth "spec\.(auditAnnotations|validationActions)"/,
    note: "There is no audit log, so a policy's audit annotations and a binding's Audit action draw a warning",
  },
  {
    lines:
      /^sample .*\.(rules|drivers|endpoints): real null, berth \[\]|^sample .*\| body\.metadata\.managedFields\S*f:(rules|endpoints|ports): real|^sample (roles|csinodes)\..*\| body\.metadata\.managedFields: real/,
    note: "An empty list and a missing one are the same value, also to `managedFields`",
  },
  {
    lines:
      /^sample (corners|endpointslices|\w+webhookconfigurations).*(deprecatedTopology[^|]*|= \[\] |= "" )\| body\.metadata\.generation: real 2, berth 1/,
    note: "An update that stores nothing new never starts a generation",
  },
  {
    lines:
      /^(sample horizontalpodautoscalers|rules of HorizontalPodAutoscaler).*managedFields\S*f:(metadata|targetCPU|current(Metrics|CPU))/,
    note: "`managedFields` differ for an autoscaler's metrics where they pass between versions",
  },
  {
    lines: /certificatesigningrequest.*body\.spec\.(uid: real "admin"|extra: real nothing)/i,
    note: "The suite signs in to Kubernetes with a token and to Berth with a certificate, so a signing request's `uid` and `extra` differ",
  },
  {
    lines: /^sample ipaddresses.*cells\.2: real "<age>"/,
    note: "An IPAddress's table row lacks the age, for which Kubernetes has no column",
  },
  {
    lines:
      /openAPIV3Schema\S* = (\[\]|\{\}) \| code: real 422, berth 20|openAPIV3Schema\S*\.(items|dependencies) = .*, berth 400/,
    note: "In a schema, an empty list or map counts as absent, and an `items` or `dependencies` of the wrong JSON type gets 400",
  },
  {
    lines:
      /^access: .*\| body\.metadata\.managedFields: real .*, berth nothing|^webhooks: .*\/(binding|scale) \| body\.\d\.\w+\.metadata\.managedFields/,
    note: "A review, a token request and a Binding get no `managedFields`, and webhooks see other ones on a Scale",
  },
  {
    lines: /^webhooks: .*options\.fieldManager: real nothing/,
    note: "A webhook is told the field manager also when it comes from the user agent",
  },
  {
    lines: /^webhooks: .*seen of DELETE [^|]*\| body\.[2-9]: real .*, berth nothing/,
    note: "A webhook is asked once about a deletion, where Kubernetes may ask several times",
  },
];
