{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.server) }}
{{- range $role := list "api" "worker" }}
{{- $own := index $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fanline.name" $ }}-{{ $role }}
  labels: {{- include "fanline.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels: {{- include "fanline.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "fanline.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
    spec:
      {{- include "fanline.pod" $ | nindent 6 }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      containers:
        - {{- include "fanline.container" $ | nindent 10 }}
          args: [serve, --role, {{ $role }}]
          envFrom:
            - secretRef: {name: {{ include "fanline.secret" $ | quote }}}
          ports:
            - {name: http, containerPort: 7070}
            - {name: grpc, containerPort: 7071}
          resources: {{ toJson $own.resources }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 3
          {{- if and (eq $role "api") (semverCompare ">=1.30-0" $.Capabilities.KubeVersion.Version) }}
          lifecycle:
            preStop: {sleep: {seconds: 5}} # until the Service has stopped sending calls
          {{- end }}
{{- end }}
