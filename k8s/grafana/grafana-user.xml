<clickhouse>
  <profiles>
    <grafana>
      <readonly>1</readonly>
      <max_execution_time>60</max_execution_time>
      <constraints>
        <!-- The plugin's driver sets it on every query. -->
        <max_execution_time>
          <changeable_in_readonly/>
        </max_execution_time>
      </constraints>
    </grafana>
  </profiles>
  <users>
    <grafana>
      <password from_env="GRAFANA_CLICKHOUSE_PASSWORD"/>
      <networks>
        <ip>::/0</ip>
      </networks>
      <profile>grafana</profile>
      <quota>default</quota>
      <grants>
        <query>GRANT SELECT ON benchgate.measured_commits</query>
        <query>GRANT SELECT ON benchgate.series_points</query>
        <query>GRANT SELECT ON benchgate.latest_statuses</query>
        <query>GRANT SELECT ON benchgate.latest_findings</query>
        <query>GRANT SELECT ON benchgate.latest_checks</query>
        <query>GRANT SELECT ON benchgate.latest_check_rows</query>
        <query>GRANT SELECT ON benchgate.latest_alerts</query>
        <!-- A view reads with its caller's rights. These tables hold no token, secret or setting. -->
        <query>GRANT SELECT ON benchgate.lines</query>
        <query>GRANT SELECT ON benchgate.points</query>
        <query>GRANT SELECT ON benchgate.scans</query>
        <query>GRANT SELECT ON benchgate.statuses</query>
        <query>GRANT SELECT ON benchgate.findings</query>
        <query>GRANT SELECT ON benchgate.check_answers</query>
        <query>GRANT SELECT ON benchgate.alerts</query>
      </grants>
    </grafana>
  </users>
</clickhouse>
