<!-- Merged into the image's config.xml. -->
<clickhouse>
    <!-- The server creates it when it starts. -->
    <default_database>benchgate</default_database>

    <listen_host>0.0.0.0</listen_host>
    <https_port>8443</https_port>
    <tcp_port_secure>9440</tcp_port_secure>
    <http_port remove="remove"/>
    <tcp_port remove="remove"/>
    <mysql_port remove="remove"/>
    <postgresql_port remove="remove"/>
    <interserver_http_port remove="remove"/>

    <openSSL>
        <server replace="replace">
            <certificateFile>/etc/tls/tls.crt</certificateFile>
            <privateKeyFile>/etc/tls/tls.key</privateKeyFile>
            <!-- Clients show a password, not a certificate. -->
            <verificationMode>none</verificationMode>
            <disableProtocols>sslv2,sslv3,tlsv1,tlsv1_1</disableProtocols>
        </server>
    </openSSL>

    <!-- Grafana's read-only profile needs it, to let the plugin set a time limit. -->
    <access_control_improvements>
        <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
    </access_control_improvements>

    <logger replace="replace">
        <level>information</level>
        <console>1</console>
    </logger>

    <!-- ClickHouse's own log tables would outgrow the results. -->
    <query_log>
        <ttl>event_date + INTERVAL 7 DAY DELETE</ttl>
    </query_log>
    <asynchronous_metric_log remove="remove"/>
    <metric_log remove="remove"/>
    <part_log remove="remove"/>
    <processors_profile_log remove="remove"/>
    <text_log remove="remove"/>
    <trace_log remove="remove"/>
</clickhouse>
