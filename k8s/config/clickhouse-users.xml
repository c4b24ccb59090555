<!-- Merged into the image's users.xml. -->
<clickhouse>
    <users>
        <!-- It has no password. -->
        <default remove="remove"/>
        <benchgate>
            <password from_env="BENCHGATE_CLICKHOUSE_PASSWORD" hide_in_preprocessed="true"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>default</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT ALL ON benchgate.*</query>
                <query>GRANT SELECT ON system.detached_parts</query>
            </grants>
        </benchgate>
    </users>
</clickhouse>
