apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - { rule: "self.size <= 10", message: "a widget has at most 10 parts" }
              properties:
                size: { type: integer, default: 1 }
                tags: { type: array, items: { type: string }, x-kubernetes-list-type: set }
            status:
              type: object
              properties:
                ready: { type: integer }
