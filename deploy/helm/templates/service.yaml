apiVersion: v1
kind: Service
metadata:
  name: {{ include "fanline.name" . }}
  labels: {{- include "fanline.labels" . | nindent 4 }}
spec:
  selector: {{- include "fanline.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 7070, targetPort: http}
    - {name: grpc, port: 7071, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "fanline.name" . }}-api
  labels: {{- include "fanline.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "fanline.labels" . | nindent 6 }}
      app.kubernetes.io/component: api
