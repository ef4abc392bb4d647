# A Job inside an AppWrapper. Berth creates the Job once both of its pods fit.
apiVersion: workload.codeflare.dev/v1beta1
kind: AppWrapper
metadata:
  name: wrapped
spec:
  priority: 5
  schedulingSpec:
    minAvailable: 2
  resources:
    GenericItems:
      - completionstatus: Complete
        generictemplate:
          apiVersion: batch/v1
          kind: Job
          metadata:
            name: wrapped
          spec:
            parallelism: 2
            completions: 2
            template:
              metadata:
                annotations:
                  berth.dev/run-for: 1s
              spec:
                restartPolicy: Never
                containers:
                  - name: main
                    image: example.com/train:1
                    resources:
                      limits:
                        nvidia.com/gpu: 2
