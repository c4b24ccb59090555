apiVersion: 1
datasources:
  - name: benchgate
    uid: benchgate
    type: grafana-clickhouse-datasource
    access: proxy
    editable: false
    jsonData:
      host: clickhouse
      port: 9440
      protocol: native
      secure: true
      tlsAuthWithCACert: true
      username: grafana
      defaultDatabase: benchgate
    secureJsonData:
      password: $GRAFANA_CLICKHOUSE_PASSWORD
      tlsCACert: $__file{/etc/tls/ca.crt}
