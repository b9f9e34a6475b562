apiVersion: 1
providers:
  - name: shengci
    type: file
    options:
      path: /etc/grafana/dashboards
