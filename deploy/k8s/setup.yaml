# Apply once. Give the s2g service account access to the input and the run folders.
apiVersion: v1
kind: Namespace
metadata:
  name: s2g
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: s2g
  namespace: s2g
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-driver
  namespace: s2g
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, update, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-driver
  namespace: s2g
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spark-driver}
subjects:
  - {kind: ServiceAccount, name: s2g, namespace: s2g}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scheduler
  namespace: s2g
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/log, events]
    verbs: [get, list, watch]
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [create, get, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scheduler
  namespace: s2g
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: scheduler}
subjects:
  # The account that Airflow's workers run as.
  - {kind: ServiceAccount, name: airflow-worker, namespace: airflow}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: spark
  namespace: s2g
data:
  spark.properties: |
    spark.master                        k8s://https://kubernetes.default.svc:443
    spark.authenticate                  true
    spark.driver.memory                 2g
    spark.executor.instances            4
    spark.executor.cores                4
    # The data is in the Python workers, outside the heap.
    spark.executor.memory               2g
    spark.executor.memoryOverhead       14g
    # s2g sizes its jobs by the cores that have registered.
    spark.scheduler.minRegisteredResourcesRatio        1.0
    spark.scheduler.maxRegisteredResourcesWaitingTime  300s
    spark.kubernetes.namespace                         s2g
    spark.kubernetes.container.image                   registry.example.com/s2g:1
    spark.kubernetes.executor.podTemplateFile          /etc/s2g/executor.yaml
  executor.yaml: |
    apiVersion: v1
    kind: Pod
    metadata:
      labels: {app.kubernetes.io/name: s2g}
    spec:
      serviceAccountName: s2g
      containers:
        - name: executor
          env:
            - {name: TMPDIR, value: /scratch}
          envFrom:
            - secretRef: {name: storage, optional: true}
          resources:
            requests: {ephemeral-storage: 50Gi}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
      volumes:
        - {name: scratch, emptyDir: {}}
