{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "fanline.name" . }}
  labels: {{- include "fanline.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "fanline.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- if .Values.tls.server }}
      scheme: https
      tlsConfig: {{ toJson .Values.podMonitor.tlsConfig }}
      {{- end }}
{{- end }}
