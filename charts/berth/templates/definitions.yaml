{{/* Generated from src/operator/install by `npm run generate:chart`. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: appwrapper-authors.berth.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
      scope: "*"
  matchConditions:
  - name: changes-what-runs
    expression: oldObject == null || object.spec != oldObject.spec || object.?metadata.?annotations[?'berth.dev/vouched'].orValue('') != oldObject.?metadata.?annotations[?'berth.dev/vouched'].orValue('')
  variables:
  - name: templates
    expression: object.spec.?resources.?GenericItems.orValue([]).filter(i, has(i.generictemplate)).map(i, i.generictemplate).filter(t, has(t.apiVersion) && has(t.kind))
  - name: left0
    expression: "variables.templates.map(t, (string(t.apiVersion).contains('/') ? string(t.apiVersion).split('/')[0] : '') + '/' + string(t.?metadata.?annotations[?'berth.dev/resource'].orValue(string(t.kind).lowerAscii().matches('^endpoints$') ? string(t.kind).lowerAscii().substring(0, size(string(t.kind).lowerAscii()) - 0) + '' : string(t.kind).lowerAscii().matches('(s|x|z|ch|sh)$') ? string(t.kind).lowerAscii().substring(0, size(string(t.kind).lowerAscii()) - 0) + 'es' : string(t.kind).lowerAscii().matches('[^aeiou]y$') ? string(t.kind).lowerAscii().substring(0, size(string(t.kind).lowerAscii()) - 1) + 'ies' : string(t.kind).lowerAscii() + 's'))) + (size(object.spec.?service.?spec.orValue({})) > 0 ? ['/services'] : [])"
  - name: left1
    expression: variables.left0.filter(r, r != variables.left0[0])
  - name: left2
    expression: variables.left1.filter(r, r != variables.left1[0])
  - name: left3
    expression: variables.left2.filter(r, r != variables.left2[0])
  - name: left4
    expression: variables.left3.filter(r, r != variables.left3[0])
  - name: left5
    expression: variables.left4.filter(r, r != variables.left4[0])
  - name: left6
    expression: variables.left5.filter(r, r != variables.left5[0])
  - name: left7
    expression: variables.left6.filter(r, r != variables.left6[0])
  - name: left8
    expression: variables.left7.filter(r, r != variables.left7[0])
  - name: left9
    expression: variables.left8.filter(r, r != variables.left8[0])
  - name: left10
    expression: variables.left9.filter(r, r != variables.left9[0])
  - name: left11
    expression: variables.left10.filter(r, r != variables.left10[0])
  - name: left12
    expression: variables.left11.filter(r, r != variables.left11[0])
  - name: left13
    expression: variables.left12.filter(r, r != variables.left12[0])
  - name: left14
    expression: variables.left13.filter(r, r != variables.left13[0])
  - name: left15
    expression: variables.left14.filter(r, r != variables.left14[0])
  - name: left16
    expression: variables.left15.filter(r, r != variables.left15[0])
  validations:
  - expression: object.spec.filter(k, !(k in ["priority","priorityslope","resources","schedulingSpec","selector","service"]) && object.spec[k] != null && object.spec[k] != {} && object.spec[k] != []).map(k, 'unknown field "spec.' + string(k) + '"').join(', ') == ''
    messageExpression: object.spec.filter(k, !(k in ["priority","priorityslope","resources","schedulingSpec","selector","service"]) && object.spec[k] != null && object.spec[k] != {} && object.spec[k] != []).map(k, 'unknown field "spec.' + string(k) + '"').join(', ')
  - expression: "(has(object.spec.resources) ? object.spec.resources.filter(k, !(k in [\"GenericItems\",\"Items\"]) && object.spec.resources[k] != null && object.spec.resources[k] != {} && object.spec.resources[k] != []).map(k, 'unknown field \"spec.resources.' + string(k) + '\"').join(', ') : '') == ''"
    messageExpression: "(has(object.spec.resources) ? object.spec.resources.filter(k, !(k in [\"GenericItems\",\"Items\"]) && object.spec.resources[k] != null && object.spec.resources[k] != {} && object.spec.resources[k] != []).map(k, 'unknown field \"spec.resources.' + string(k) + '\"').join(', ') : '')"
  - expression: "(has(object.spec.resources) ? (has(object.spec.resources.GenericItems) ? object.spec.resources.GenericItems.map(e27, e27.filter(k, !(k in [\"generictemplate\",\"custompodresources\",\"completionstatus\",\"replicas\",\"minavailable\",\"allocated\",\"priority\",\"priorityslope\"]) && e27[k] != null && e27[k] != {} && e27[k] != []).map(k, 'unknown field \"spec.resources.GenericItems[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '') : '') == ''"
    messageExpression: "(has(object.spec.resources) ? (has(object.spec.resources.GenericItems) ? object.spec.resources.GenericItems.map(e27, e27.filter(k, !(k in [\"generictemplate\",\"custompodresources\",\"completionstatus\",\"replicas\",\"minavailable\",\"allocated\",\"priority\",\"priorityslope\"]) && e27[k] != null && e27[k] != {} && e27[k] != []).map(k, 'unknown field \"spec.resources.GenericItems[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '') : '')"
  - expression: "(has(object.spec.resources) ? (has(object.spec.resources.GenericItems) ? object.spec.resources.GenericItems.map(e27, (has(e27.custompodresources) ? e27.custompodresources.map(e48, e48.filter(k, !(k in [\"replicas\",\"requests\",\"limits\"]) && e48[k] != null && e48[k] != {} && e48[k] != []).map(k, 'unknown field \"spec.resources.GenericItems[].custompodresources[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '')).filter(found, found != '').join(', ') : '') : '') == ''"
    messageExpression: "(has(object.spec.resources) ? (has(object.spec.resources.GenericItems) ? object.spec.resources.GenericItems.map(e27, (has(e27.custompodresources) ? e27.custompodresources.map(e48, e48.filter(k, !(k in [\"replicas\",\"requests\",\"limits\"]) && e48[k] != null && e48[k] != {} && e48[k] != []).map(k, 'unknown field \"spec.resources.GenericItems[].custompodresources[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '')).filter(found, found != '').join(', ') : '') : '')"
  - expression: "(has(object.spec.schedulingSpec) ? object.spec.schedulingSpec.filter(k, !(k in [\"minAvailable\",\"nodeSelector\",\"requeuing\",\"dispatchDuration\"]) && object.spec.schedulingSpec[k] != null && object.spec.schedulingSpec[k] != {} && object.spec.schedulingSpec[k] != []).map(k, 'unknown field \"spec.schedulingSpec.' + string(k) + '\"').join(', ') : '') == ''"
    messageExpression: "(has(object.spec.schedulingSpec) ? object.spec.schedulingSpec.filter(k, !(k in [\"minAvailable\",\"nodeSelector\",\"requeuing\",\"dispatchDuration\"]) && object.spec.schedulingSpec[k] != null && object.spec.schedulingSpec[k] != {} && object.spec.schedulingSpec[k] != []).map(k, 'unknown field \"spec.schedulingSpec.' + string(k) + '\"').join(', ') : '')"
  - expression: "(has(object.spec.schedulingSpec) ? (has(object.spec.schedulingSpec.requeuing) ? object.spec.schedulingSpec.requeuing.filter(k, !(k in [\"timeInSeconds\",\"initialTimeInSeconds\",\"maxTimeInSeconds\",\"growthType\",\"numRequeuings\",\"maxNumRequeuings\"]) && object.spec.schedulingSpec.requeuing[k] != null && object.spec.schedulingSpec.requeuing[k] != {} && object.spec.schedulingSpec.requeuing[k] != []).map(k, 'unknown field \"spec.schedulingSpec.requeuing.' + string(k) + '\"').join(', ') : '') : '') == ''"
    messageExpression: "(has(object.spec.schedulingSpec) ? (has(object.spec.schedulingSpec.requeuing) ? object.spec.schedulingSpec.requeuing.filter(k, !(k in [\"timeInSeconds\",\"initialTimeInSeconds\",\"maxTimeInSeconds\",\"growthType\",\"numRequeuings\",\"maxNumRequeuings\"]) && object.spec.schedulingSpec.requeuing[k] != null && object.spec.schedulingSpec.requeuing[k] != {} && object.spec.schedulingSpec.requeuing[k] != []).map(k, 'unknown field \"spec.schedulingSpec.requeuing.' + string(k) + '\"').join(', ') : '') : '')"
  - expression: "(has(object.spec.schedulingSpec) ? (has(object.spec.schedulingSpec.dispatchDuration) ? object.spec.schedulingSpec.dispatchDuration.filter(k, !(k in [\"expected\",\"limit\",\"overrun\"]) && object.spec.schedulingSpec.dispatchDuration[k] != null && object.spec.schedulingSpec.dispatchDuration[k] != {} && object.spec.schedulingSpec.dispatchDuration[k] != []).map(k, 'unknown field \"spec.schedulingSpec.dispatchDuration.' + string(k) + '\"').join(', ') : '') : '') == ''"
    messageExpression: "(has(object.spec.schedulingSpec) ? (has(object.spec.schedulingSpec.dispatchDuration) ? object.spec.schedulingSpec.dispatchDuration.filter(k, !(k in [\"expected\",\"limit\",\"overrun\"]) && object.spec.schedulingSpec.dispatchDuration[k] != null && object.spec.schedulingSpec.dispatchDuration[k] != {} && object.spec.schedulingSpec.dispatchDuration[k] != []).map(k, 'unknown field \"spec.schedulingSpec.dispatchDuration.' + string(k) + '\"').join(', ') : '') : '')"
  - expression: "(has(object.spec.selector) ? object.spec.selector.filter(k, !(k in [\"matchLabels\",\"matchExpressions\"]) && object.spec.selector[k] != null && object.spec.selector[k] != {} && object.spec.selector[k] != []).map(k, 'unknown field \"spec.selector.' + string(k) + '\"').join(', ') : '') == ''"
    messageExpression: "(has(object.spec.selector) ? object.spec.selector.filter(k, !(k in [\"matchLabels\",\"matchExpressions\"]) && object.spec.selector[k] != null && object.spec.selector[k] != {} && object.spec.selector[k] != []).map(k, 'unknown field \"spec.selector.' + string(k) + '\"').join(', ') : '')"
  - expression: "(has(object.spec.selector) ? (has(object.spec.selector.matchExpressions) ? object.spec.selector.matchExpressions.map(e30, e30.filter(k, !(k in [\"key\",\"operator\",\"values\"]) && e30[k] != null && e30[k] != {} && e30[k] != []).map(k, 'unknown field \"spec.selector.matchExpressions[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '') : '') == ''"
    messageExpression: "(has(object.spec.selector) ? (has(object.spec.selector.matchExpressions) ? object.spec.selector.matchExpressions.map(e30, e30.filter(k, !(k in [\"key\",\"operator\",\"values\"]) && e30[k] != null && e30[k] != {} && e30[k] != []).map(k, 'unknown field \"spec.selector.matchExpressions[].' + string(k) + '\"').join(', ')).filter(found, found != '').join(', ') : '') : '')"
  - expression: "(has(object.spec.service) ? object.spec.service.filter(k, !(k in [\"spec\"]) && object.spec.service[k] != null && object.spec.service[k] != {} && object.spec.service[k] != []).map(k, 'unknown field \"spec.service.' + string(k) + '\"').join(', ') : '') == ''"
    messageExpression: "(has(object.spec.service) ? object.spec.service.filter(k, !(k in [\"spec\"]) && object.spec.service[k] != null && object.spec.service[k] != {} && object.spec.service[k] != []).map(k, 'unknown field \"spec.service.' + string(k) + '\"').join(', ') : '')"
  - expression: size(variables.left0) == 0 || authorizer.group(variables.left0[0].split('/')[0]).resource(variables.left0[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left0[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left1) == 0 || authorizer.group(variables.left1[0].split('/')[0]).resource(variables.left1[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left1[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left2) == 0 || authorizer.group(variables.left2[0].split('/')[0]).resource(variables.left2[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left2[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left3) == 0 || authorizer.group(variables.left3[0].split('/')[0]).resource(variables.left3[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left3[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left4) == 0 || authorizer.group(variables.left4[0].split('/')[0]).resource(variables.left4[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left4[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left5) == 0 || authorizer.group(variables.left5[0].split('/')[0]).resource(variables.left5[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left5[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left6) == 0 || authorizer.group(variables.left6[0].split('/')[0]).resource(variables.left6[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left6[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left7) == 0 || authorizer.group(variables.left7[0].split('/')[0]).resource(variables.left7[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left7[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left8) == 0 || authorizer.group(variables.left8[0].split('/')[0]).resource(variables.left8[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left8[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left9) == 0 || authorizer.group(variables.left9[0].split('/')[0]).resource(variables.left9[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left9[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left10) == 0 || authorizer.group(variables.left10[0].split('/')[0]).resource(variables.left10[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left10[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left11) == 0 || authorizer.group(variables.left11[0].split('/')[0]).resource(variables.left11[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left11[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left12) == 0 || authorizer.group(variables.left12[0].split('/')[0]).resource(variables.left12[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left12[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left13) == 0 || authorizer.group(variables.left13[0].split('/')[0]).resource(variables.left13[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left13[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left14) == 0 || authorizer.group(variables.left14[0].split('/')[0]).resource(variables.left14[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left14[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left15) == 0 || authorizer.group(variables.left15[0].split('/')[0]).resource(variables.left15[0].split('/')[1]).namespace(request.namespace).check('create').allowed()
    messageExpression: "'User \"' + request.userInfo.username + '\" cannot create ' + variables.left15[0].split('/')[1] + ' in the namespace \"' + request.namespace + '\", and so cannot wrap them'"
    reason: Forbidden
  - expression: size(variables.left16) == 0
    message: spec.resources.GenericItems may hold at most 16 different kinds
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: appwrapper-authors.berth.dev
spec:
  policyName: appwrapper-authors.berth.dev
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: queue-amounts.berth.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - berth.dev
      apiVersions:
      - v1alpha1
      resources:
      - queues
      operations:
      - CREATE
      - UPDATE
  matchConditions:
  - name: changes-the-spec
    expression: oldObject == null || object.?spec != oldObject.?spec
  variables:
  - name: guarantee
    expression: dyn(object).?spec.?guarantee.orValue({})
  - name: limit
    expression: dyn(object).?spec.?limit.orValue({})
  validations:
  - expression: size(variables.guarantee.filter(name, string(variables.guarantee[name]).startsWith('-'))) == 0
    messageExpression: "variables.guarantee.filter(name, string(variables.guarantee[name]).startsWith('-')).map(name, 'spec.guarantee.' + name + ': ' + 'must be an amount that is not negative, such as 8, 500m or 64Gi')[0]"
  - expression: size(variables.limit.filter(name, string(variables.limit[name]).startsWith('-'))) == 0
    messageExpression: "variables.limit.filter(name, string(variables.limit[name]).startsWith('-')).map(name, 'spec.limit.' + name + ': ' + 'must be an amount that is not negative, such as 8, 500m or 64Gi')[0]"
  - expression: size(variables.guarantee.filter(name, name in variables.limit && !string(variables.guarantee[name]).matches('[eE][+-]?[0-9]{4}') && isQuantity(string(variables.guarantee[name])) && !string(variables.limit[name]).matches('[eE][+-]?[0-9]{4}') && isQuantity(string(variables.limit[name])) && quantity(string(variables.guarantee[name])).isGreaterThan(quantity(string(variables.limit[name]))))) == 0
    messageExpression: "variables.guarantee.filter(name, name in variables.limit && !string(variables.guarantee[name]).matches('[eE][+-]?[0-9]{4}') && isQuantity(string(variables.guarantee[name])) && !string(variables.limit[name]).matches('[eE][+-]?[0-9]{4}') && isQuantity(string(variables.limit[name])) && quantity(string(variables.guarantee[name])).isGreaterThan(quantity(string(variables.limit[name])))).map(name, 'spec.guarantee.' + name + ': ' + 'must not be more than the limit, ' + string(variables.limit[name]))[0]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: queue-amounts.berth.dev
spec:
  policyName: queue-amounts.berth.dev
  validationActions:
  - Deny
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:queue-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups:
  - berth.dev
  resources:
  - queues
  - queuereports
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:dispatcher
rules:
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - get
  - list
  - watch
  - create
  - delete
  - update
- apiGroups:
  - ""
  resources:
  - nodes
  - pods
  - namespaces
  - persistentvolumes
  - persistentvolumeclaims
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - "*"
  verbs:
  - list
  - watch
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appwrappers.workload.codeflare.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: workload.codeflare.dev
  scope: Namespaced
  names:
    kind: AppWrapper
    listKind: AppWrapperList
    plural: appwrappers
    singular: appwrapper
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: State
      type: string
      jsonPath: .status.state
    - name: Priority
      type: integer
      jsonPath: .spec.priority
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Any objects, queued as one workload and created once all their pods fit.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to run.
            type: object
            properties:
              priority:
                description: Higher goes first.
                type: integer
                format: int32
              priorityslope:
                description: Priority gained per second of waiting.
                type: number
              resources:
                description: The wrapped objects.
                type: object
                properties:
                  GenericItems:
                    description: Created in this order.
                    type: array
                    items:
                      description: One wrapped object.
                      type: object
                      properties:
                        generictemplate:
                          description: A whole Kubernetes object, created in the wrapper's namespace on admission.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        custompodresources:
                          description: The pods that the object will make. They stand in for its template at admission.
                          type: array
                          items:
                            description: Pods of one size.
                            type: object
                            properties:
                              replicas:
                                description: How many pods.
                                type: integer
                                format: int32
                                minimum: 0
                              requests:
                                description: What each pod requests.
                                type: object
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              limits:
                                description: Stands in for a request that is zero or absent.
                                type: object
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                            required:
                            - replicas
                            - requests
                            x-kubernetes-preserve-unknown-fields: true
                        completionstatus:
                          description: Condition types, separated by commas. The object is done when one of them is true.
                          type: string
                        replicas:
                          description: Stored for compatibility with MCAD; it has no effect.
                          type: integer
                          format: int32
                        minavailable:
                          description: Its share of schedulingSpec.minAvailable, if that is not set.
                          type: integer
                          format: int32
                        allocated:
                          description: Stored for compatibility with MCAD; it has no effect.
                          type: integer
                          format: int32
                        priority:
                          description: The highest stands for the wrapper's, if that is not set.
                          type: integer
                          format: int32
                        priorityslope:
                          description: The highest stands for the wrapper's, if that is not set.
                          type: number
                      x-kubernetes-preserve-unknown-fields: true
                  Items:
                    description: "Removed: use GenericItems."
                    type: array
                    items:
                      description: Refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 0
                x-kubernetes-preserve-unknown-fields: true
              schedulingSpec:
                description: How the workload is placed and kept running.
                type: object
                properties:
                  minAvailable:
                    description: With fewer pods Running or Succeeded, the wrapper is requeued; 0 checks nothing.
                    type: integer
                    format: int32
                    minimum: 0
                  nodeSelector:
                    description: Labels that the pods' nodes must have.
                    type: object
                    additionalProperties:
                      type: string
                  requeuing:
                    description: When to requeue a workload that has too few pods.
                    type: object
                    properties:
                      timeInSeconds:
                        description: The wait before a requeue.
                        type: integer
                        format: int32
                        default: 300
                      initialTimeInSeconds:
                        description: The first wait, in place of timeInSeconds.
                        type: integer
                        format: int32
                      maxTimeInSeconds:
                        description: The longest wait; 0 sets no limit.
                        type: integer
                        format: int32
                        default: 0
                      growthType:
                        description: "How the wait grows: exponential, linear or none."
                        type: string
                        default: exponential
                      numRequeuings:
                        description: Requeues that count as used already.
                        type: integer
                        format: int32
                        default: 0
                      maxNumRequeuings:
                        description: How many requeues are allowed; 0 sets no limit.
                        type: integer
                        format: int32
                        default: 0
                    x-kubernetes-preserve-unknown-fields: true
                  dispatchDuration:
                    description: How long the workload runs.
                    type: object
                    properties:
                      expected:
                        description: An estimate, in seconds.
                        type: integer
                        format: int32
                      limit:
                        description: Seconds allowed since the first dispatch.
                        type: integer
                        format: int32
                      overrun:
                        description: Whether it may run past the limit.
                        type: boolean
                    x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-preserve-unknown-fields: true
              selector:
                description: Pods of the namespace that count as the wrapper's though they lack its label.
                type: object
                properties:
                  matchLabels:
                    description: Labels that must be present.
                    type: object
                    additionalProperties:
                      type: string
                  matchExpressions:
                    description: Requirements that must all hold.
                    type: array
                    items:
                      description: A requirement on one label.
                      type: object
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: How the label is tested.
                          type: string
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                        values:
                          description: The values for In and NotIn.
                          type: array
                          items:
                            type: string
                      required:
                      - key
                      - operator
                      x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-preserve-unknown-fields: true
              service:
                description: A Service of the wrapper's name, which selects its pods by default.
                type: object
                properties:
                  spec:
                    description: The Service's spec.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-preserve-unknown-fields: true
            required:
            - resources
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: What Berth has done and seen.
            type: object
            properties:
              state:
                description: Pending, Running, RunningHoldCompletion, Completed, Failed or Deleted.
                type: string
              queuejobstate:
                description: The type of the latest step in conditions.
                type: string
              canrun:
                description: The workload is admitted and holds room.
                type: boolean
              isdispatched:
                description: Another cluster has admitted a copy of the wrapper.
                type: boolean
              targetClusterName:
                description: The cluster that a dispatcher has chosen for it.
                type: string
              pending:
                description: Pods that are Pending.
                type: integer
                format: int32
              running:
                description: Pods that are Running.
                type: integer
                format: int32
              Succeeded:
                description: Pods that have succeeded.
                type: integer
                format: int32
              failed:
                description: Pods that have failed.
                type: integer
                format: int32
              template:
                description: The minAvailable in effect.
                type: integer
                format: int32
              message:
                description: Why the workload waits, or why it failed.
                type: string
              systempriority:
                description: The priority in effect.
                type: number
              controllerfirsttimestamp:
                description: When the wrapper was first seen.
                type: string
                format: date-time
              controllerfirstdispatchtimestamp:
                description: When its objects were first created.
                type: string
                format: date-time
              conditions:
                description: The steps taken so far.
                type: array
                items:
                  description: Something that has been observed.
                  type: object
                  properties:
                    type:
                      description: What was observed.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    reason:
                      description: The cause, for programs.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    lastUpdateMicroTime:
                      description: When the step was last taken.
                      type: string
                      format: date-time
                    lastTransitionMicroTime:
                      description: When the wrapper last came to this step from another.
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
              pendingpodconditions:
                description: Pods that cannot be scheduled.
                type: array
                items:
                  description: One pod.
                  type: object
                  properties:
                    podname:
                      description: The pod's name.
                      type: string
                    conditions:
                      description: The pod's conditions.
                      type: array
                      items:
                        description: Something that has been observed.
                        type: object
                        properties:
                          type:
                            description: What was observed.
                            type: string
                          status:
                            description: True, False or Unknown.
                            type: string
                          reason:
                            description: The cause, for programs.
                            type: string
                          message:
                            description: The cause, for people.
                            type: string
                          lastProbeTime:
                            description: When it was last checked.
                            type: string
                            format: date-time
                          lastTransitionTime:
                            description: When it last changed.
                            type: string
                            format: date-time
                        required:
                        - type
                        - status
              totalcpu:
                description: Millicores requested by Running and Succeeded pods.
                type: integer
                format: int64
              totalmemory:
                description: Bytes of memory requested by Running and Succeeded pods.
                type: integer
                format: int64
              totalgpu:
                description: GPUs requested by Running and Succeeded pods.
                type: integer
                format: int64
              requeueingTimeInSeconds:
                description: The current wait before a requeue.
                type: integer
                format: int32
              numberOfRequeueings:
                description: Requeues so far.
                type: integer
                format: int32
              filterignore:
                description: Stored for compatibility with MCAD; it has no effect.
                type: boolean
              sender:
                description: Stored for compatibility with MCAD; it has no effect.
                type: string
              local:
                description: Stored for compatibility with MCAD; it has no effect.
                type: boolean
              admission:
                description: "The signed record of the admission: the attempt and its slots."
                type: string
              doneItems:
                description: The items that have met their completionstatus, while others have not.
                type: array
                items:
                  description: group/kind/name
                  type: string
        required:
        - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.berth.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Parent
      type: string
      jsonPath: .spec.parent
    - name: Admitted
      type: integer
      jsonPath: .status.admitted
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Used
      type: string
      jsonPath: .status.used
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Guarantee
      type: string
      jsonPath: .spec.guarantee
      priority: 1
    - name: Limit
      type: string
      jsonPath: .spec.limit
      priority: 1
    - name: Weight
      type: number
      jsonPath: .spec.weight
      priority: 1
    schema:
      openAPIV3Schema:
        description: A share of the cluster. Work chooses one with the label berth.dev/queue.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The queue's share and rules.
            type: object
            properties:
              parent:
                description: The queue that it borrows from, and whose limits hold for it too.
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
              guarantee:
                description: What it can always get, by resource or device class. Others may borrow what it leaves idle.
                type: object
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
              limit:
                description: The most that it can hold, loans included. A resource that is not named has no limit.
                type: object
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
              weight:
                description: Its fair share beside other queues; 1 by default.
                type: number
                minimum: 0
                exclusiveMinimum: true
              namespaces:
                description: The namespaces that may use it; all by default.
                type: array
                items:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              budget:
                description: How much it may use in each period.
                type: object
                properties:
                  gpuHours:
                    description: GPU-hours for each period.
                    type: number
                    minimum: 0
                  period:
                    description: How often the budget starts anew. A duration such as 90s or 1h30m.
                    type: string
                    maxLength: 128
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$')
                      message: must be a duration in ms, s, m or h, such as 90s or 1h30m; a week is 168h
                required:
                - gpuHours
                - period
              defaultRunTime:
                description: The run time of work that states none. A duration such as 90s or 1h30m.
                type: string
                maxLength: 128
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$')
                  message: must be a duration in ms, s, m or h, such as 90s or 1h30m; a week is 168h
              maxRunTime:
                description: The longest that work may run. A duration such as 90s or 1h30m.
                type: string
                maxLength: 128
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$')
                  message: must be a duration in ms, s, m or h, such as 90s or 1h30m; a week is 168h
              minRunTime:
                description: How long work runs before it can be preempted. A duration such as 90s or 1h30m.
                type: string
                maxLength: 128
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$')
                  message: must be a duration in ms, s, m or h, such as 90s or 1h30m; a week is 168h
              reclaim:
                description: Whether borrowers are preempted to give it its guarantee; true by default.
                type: boolean
          status:
            description: What the queue and those below it use.
            type: object
            properties:
              used:
                description: What admitted work holds.
                type: object
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
              borrowed:
                description: The part of that beyond the guarantee.
                type: object
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
              admitted:
                description: Workloads that hold room.
                type: integer
                format: int32
                minimum: 0
              waiting:
                description: Workloads that wait.
                type: integer
                format: int32
                minimum: 0
              gpuHours:
                description: GPU-hours spent in the budget's current period.
                type: number
              periodStart:
                description: When that period began.
                type: string
                format: date-time
              conditions:
                description: What is wrong with the queue, if anything.
                type: array
                items:
                  description: Something that has been observed.
                  type: object
                  properties:
                    type:
                      description: What was observed.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    reason:
                      description: The cause, for programs.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    lastTransitionTime:
                      description: When it last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation that it is about.
                      type: integer
                      format: int64
                  required:
                  - type
                  - status
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: quotasubtrees.quota.codeflare.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: quota.codeflare.dev
  scope: Namespaced
  names:
    kind: QuotaSubtree
    listKind: QuotaSubtreeList
    plural: quotasubtrees
    singular: quotasubtree
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Tree
      type: string
      jsonPath: .metadata.labels.tree
    - name: Parent
      type: string
      jsonPath: .spec.parent
    - name: Used
      type: string
      jsonPath: .status.totalAllocation.allocated.requests
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Part of the quota tree that its label "tree" names.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Sibling nodes.
            type: object
            properties:
              parent:
                description: The node above them. Without one, the single child is the tree's root.
                type: string
              parentNamespace:
                description: Stored for compatibility with MCAD; it has no effect.
                type: string
              children:
                description: The nodes.
                type: array
                items:
                  description: One node of the tree.
                  type: object
                  properties:
                    name:
                      description: "The node's name. An AppWrapper chooses a leaf with the label TREE: NAME."
                      type: string
                    namespace:
                      description: Stored for compatibility with MCAD; it has no effect.
                      type: string
                    path:
                      description: Stored for compatibility with MCAD; it has no effect.
                      type: string
                    quotas:
                      description: The node's share.
                      type: object
                      properties:
                        requests:
                          description: Its quota. Of cpu, memory and nvidia.com/gpu, one that is left out is 0.
                          type: object
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        hardLimit:
                          description: It cannot borrow from its parent.
                          type: boolean
                        disabled:
                          description: Lifts its limit.
                          type: boolean
          status:
            description: What admitted work holds.
            type: object
            properties:
              totalAllocation:
                description: The sum over the children.
                type: object
                properties:
                  name:
                    description: The node's name.
                    type: string
                  namespace:
                    description: The QuotaSubtree's namespace.
                    type: string
                  path:
                    description: The nodes from the root down to it.
                    type: string
                  allocated:
                    description: What is charged to it.
                    type: object
                    properties:
                      requests:
                        description: The amounts.
                        type: object
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
              children:
                description: The usage of each child.
                type: array
                items:
                  description: One child's usage.
                  type: object
                  properties:
                    name:
                      description: The node's name.
                      type: string
                    namespace:
                      description: The QuotaSubtree's namespace.
                      type: string
                    path:
                      description: The nodes from the root down to it.
                      type: string
                    allocated:
                      description: What is charged to it.
                      type: object
                      properties:
                        requests:
                          description: The amounts.
                          type: object
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
        required:
        - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queuereports.berth.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: QueueReport
    listKind: QueueReportList
    plural: queuereports
    singular: queuereport
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Admitted
      type: integer
      jsonPath: .admitted
    - name: Waiting
      type: integer
      jsonPath: .waiting
    - name: GPUs
      type: integer
      jsonPath: .usage.gpus
    - name: GPU-hours
      type: number
      jsonPath: .usage.gpuHours
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: What Berth has to say of one queue. The commands queue, why and usage read it.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          time:
            description: When the figures were read.
            type: string
            format: date-time
          parent:
            description: The queue above it.
            type: string
          admitted:
            description: Workloads that hold room.
            type: integer
            format: int32
            minimum: 0
          waiting:
            description: Workloads that wait.
            type: integer
            format: int32
            minimum: 0
          usage:
            description: What it and the queues below it have used.
            type: object
            properties:
              gpus:
                description: GPUs held now.
                type: integer
                format: int32
                minimum: 0
              gpuHours:
                description: GPU-hours in all.
                type: number
              recentHours:
                description: "What fair share counts: GPU-hours, halved each week, with 32 cores as one GPU for work that has none."
                type: number
            required:
            - gpus
            - gpuHours
            - recentHours
          budgetGpuHours:
            description: Its budget for each period.
            type: number
          periodGpuHours:
            description: GPU-hours spent in the current period.
            type: number
          periodStart:
            description: When that period began.
            type: string
            format: date-time
          users:
            description: Usage by user.
            type: array
            items:
              description: One user.
              type: object
              properties:
                name:
                  description: Empty if unknown.
                  type: string
                gpus:
                  description: GPUs held now.
                  type: integer
                  format: int32
                  minimum: 0
                gpuHours:
                  description: GPU-hours in all.
                  type: number
                recentHours:
                  description: "What fair share counts: GPU-hours, halved each week, with 32 cores as one GPU for work that has none."
                  type: number
              required:
              - name
              - gpus
              - gpuHours
              - recentHours
          places:
            description: The first of those that wait.
            type: array
            items:
              description: One workload.
              type: object
              properties:
                ticket:
                  description: A digest of the workload's uid.
                  type: string
                position:
                  description: From 1, over all queues.
                  type: integer
                  format: int32
                  minimum: 0
                start:
                  description: When it is expected to start.
                  type: string
                  format: date-time
                reserved:
                  description: It holds the reservation.
                  type: boolean
                nodes:
                  description: The nodes on which room is kept for it.
                  type: array
                  items:
                    description: A node's name.
                    type: string
                behind:
                  description: Whom it is behind.
                  type: array
                  items:
                    description: A workload.
                    type: object
                    properties:
                      ticket:
                        description: A digest of the workload's uid.
                        type: string
                      queue:
                        description: Its queue.
                        type: string
                    required:
                    - ticket
                    - queue
              required:
              - ticket
              - position
        required:
        - time
        - admitted
        - waiting
        - usage
