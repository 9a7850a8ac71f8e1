{{- if .Values.migrate.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "fanline.name" . }}-migrate
  labels: {{- include "fanline.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    spec:
      {{- include "fanline.pod" . | nindent 6 }}
      restartPolicy: Never
      nodeSelector: {{ toJson .Values.worker.nodeSelector }}
      tolerations: {{ toJson .Values.worker.tolerations }}
      containers:
        - {{- include "fanline.container" . | nindent 10 }}
          args: [migrate, --replication-factor, {{ quote .Values.migrate.replicationFactor }}]
          envFrom:
            - secretRef: {name: {{ .Values.migrate.secret | default (include "fanline.secret" .) | quote }}}
{{- end }}
