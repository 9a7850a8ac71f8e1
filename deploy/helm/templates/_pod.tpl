{{/* A prefix that leaves room for "-migrate" in a 63-character name. */}}
{{- define "fanline.name" -}}
{{ ternary .Release.Name (printf "%s-fanline" .Release.Name) (contains "fanline" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "fanline.labels" -}}
app.kubernetes.io/name: fanline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What every pod's spec has. */}}
{{- define "fanline.pod" -}}
automountServiceAccountToken: false
# Kubernetes would add FANLINE_* variables of its own for each Service.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
volumes:
  {{- range $name, $secret := .Values.tls }}{{ if $secret }}
  - {name: {{ $name }}-tls, secret: {secretName: {{ quote $secret }}}}
  {{- end }}{{ end }}
{{- end }}

{{/* What every container has. */}}
{{- define "fanline.container" -}}
name: fanline
image: {{ required "set image to the image that you built, with its tag" .Values.image | quote }}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
volumeMounts:
  {{- range $name, $secret := .Values.tls }}{{ if $secret }}
  - {name: {{ $name }}-tls, mountPath: /tls/{{ $name }}, readOnly: true}
  {{- end }}{{ end }}
env:
  - {name: FANLINE_SCYLLA, value: {{ join "," .Values.scylla | required "set scylla to a list of the database's nodes" | quote }}}
  {{- if .Values.tls.server }}
  - {name: FANLINE_TLS_CERT, value: /tls/server/tls.crt}
  - {name: FANLINE_TLS_KEY, value: /tls/server/tls.key}
  {{- end }}
  {{- if .Values.tls.scylla }}
  - {name: FANLINE_SCYLLA_CA, value: /tls/scylla/ca.crt}
  {{- end }}
  {{- if .Values.tls.redis }}
  - {name: FANLINE_REDIS_CA, value: /tls/redis/ca.crt}
  {{- end }}
  {{- range $name, $value := .Values.env }}
  {{- /* toJson, because quote would write 1000000 as 1e+06. */}}
  - {name: {{ quote $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}}
  {{- end }}
{{- end }}

{{- define "fanline.secret" -}}
{{ required "set secret to the name of a Secret with FANLINE_API_KEY and FANLINE_REDIS" .Values.secret }}
{{- end }}
