name: shengci

x-role: &role
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 90s
  environment:
    SHENGCI_CONFIG: /etc/shengci.toml
    SHENGCI_HOST: 0.0.0.0
    SHENGCI_PORT: "8470"
    SHENGCI_KAFKA: kafka:19092
    SHENGCI_REDIS: redis://redis:6379/0
    SHENGCI_REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in deploy/.env}
    SHENGCI_TOKEN: ${SHENGCI_TOKEN:?set it in deploy/.env}
  volumes: ["./shengci.toml:/etc/shengci.toml:ro"]
  depends_on:
    redis: {condition: service_healthy}
    topics: {condition: service_completed_successfully}

services:
  ingest: {<<: *role, command: [run, --role, ingest]}
  mine: {<<: *role, command: [run, --role, mine]}
  tag: {<<: *role, command: [run, --role, tag]}
  serve: {<<: *role, command: [run, --role, serve], ports: ["127.0.0.1:8470:8470"]}

  kafka:
    image: &kafka apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      start_period: 1m

  topics:
    image: *kafka
    command:
      - sh
      - -ec
      - |
        for name in product social; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --partitions 4 --topic $$name
        done
    depends_on:
      kafka: {condition: service_healthy}

  # Its brands are invented, so it runs only when asked for: docker compose run --rm feeder
  feeder:
    image: *kafka
    profiles: [sample]
    command:
      - sh
      - -ec
      - |
        for name in product social; do
          /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic $$name </samples/$$name.txt
        done
    volumes: ["../samples:/samples:ro"]
    depends_on:
      topics: {condition: service_completed_successfully}

  redis:
    image: redis:7.4.2-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/shengci.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
