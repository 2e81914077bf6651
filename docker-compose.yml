# The whole service on one host. docs/operations.md explains it.
#
#   sh infra/passwords.sh > .env
#   docker compose up --build --detach --scale ray-worker=2
name: evoquant

x-service: &service
  restart: unless-stopped
  init: true
  security_opt: [no-new-privileges:true]

x-evoquant: &evoquant
  <<: *service
  image: evoquant
  pull_policy: never
  cap_drop: [ALL]

x-minio: &minio
  <<: *service
  image: evoquant-storage
  pull_policy: never
  cap_drop: [ALL]

x-check: &check
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 3m

x-prefect: &prefect
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: &sign-in evoquant:${PREFECT_PASSWORD:?run sh infra/passwords.sh > .env}

x-places: &places
  EVOQUANT_STUDIES: s3://studies
  EVOQUANT_VAULTS: s3://vaults

x-worker: &worker
  <<: [*prefect, *places]
  AWS_ENDPOINT_URL: http://storage:9000
  PREFECT_WORKER_QUERY_SECONDS: "2"
  # Keeps the worker's own lines out of a run's log, so that the run's message comes first.
  PREFECT_LOGGING_LOGGERS_PREFECT_FLOW_RUNS_LEVEL: WARNING

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_TOKEN:?run sh infra/passwords.sh > .env}

services:
  database:
    <<: *service
    image: postgres:18
    command: postgres
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: &database-password ${DATABASE_PASSWORD:?run sh infra/passwords.sh > .env}
    volumes: [database:/var/lib/postgresql]
    networks: [database]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]

  storage:
    <<: *minio
    # One service builds each image: several at once can clash over its tag.
    build: {context: ., dockerfile: infra/Dockerfile, target: storage}
    command: minio server /srv/storage --address :9000 --quiet
    environment: &storage-admin
      MINIO_ROOT_USER: admin
      MINIO_ROOT_PASSWORD: ${STORAGE_ADMIN_PASSWORD:?run sh infra/passwords.sh > .env}
    volumes: [storage:/srv/storage]
    ports: ["127.0.0.1:${STORAGE_PORT:-9000}:9000"]
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]

  buckets:
    <<: *minio
    restart: "no"
    command: sh /srv/infra/buckets.sh http://storage:9000
    environment:
      <<: *storage-admin
      SEARCH_PASSWORD: &search-password ${STORAGE_SEARCH_PASSWORD:?run sh infra/passwords.sh > .env}
      VAULT_PASSWORD: &vault-password ${STORAGE_VAULT_PASSWORD:?run sh infra/passwords.sh > .env}
      SIGNALS_PASSWORD: ${STORAGE_SIGNALS_PASSWORD:?run sh infra/passwords.sh > .env}
    volumes: [./infra:/srv/infra:ro]
    depends_on:
      storage: {condition: service_healthy}

  prefect:
    <<: *evoquant
    build: {context: ., dockerfile: infra/Dockerfile, target: evoquant}
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_API_AUTH_STRING: *sign-in
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: database
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: *database-password
      PREFECT_SERVER_DATABASE_TIMEOUT: "60"
      PREFECT_SERVER_REGISTER_BLOCKS_ON_START: "false"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /srv/home/ui
    ports: ["127.0.0.1:${PREFECT_PORT:-4200}:4200"]
    networks: [default, database]
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/api/health"]

  deploy:
    <<: *evoquant
    restart: "no"
    command: >
      evoquant deploy --data /srv/data --signals s3://signals --nightly /srv/nightly.toml
      --ray-address ray://ray-head:10001
      --reports-url ${REPORTS_URL:-http://127.0.0.1:${REPORTS_PORT:-4300}}
    environment:
      <<: [*prefect, *places]
    volumes: ["${NIGHTLY_FILE:-./infra/nightly.toml}:/srv/nightly.toml:ro"]
    depends_on:
      prefect: {condition: service_healthy}

  # It gets neither the vault's credentials nor the data folder, whose files hold the holdout.
  search-worker:
    <<: *evoquant
    command: prefect worker start --pool evoquant-search --type process --with-healthcheck
    env_file: [{path: model.env, required: false}]
    environment:
      <<: [*worker, *ray]
      AWS_ACCESS_KEY_ID: search
      AWS_SECRET_ACCESS_KEY: *search-password
      EVOQUANT_RAY_ADDRESS: ray://ray-head:10001
      EVOQUANT_WEBHOOK_URL: ${WEBHOOK_URL:-}
    networks: [default, ray]
    depends_on: &deployed
      buckets: {condition: service_completed_successfully}
      deploy: {condition: service_completed_successfully}
    healthcheck: &polling
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

  vault-worker:
    <<: *evoquant
    command: prefect worker start --pool evoquant-vault --type process --with-healthcheck
    environment:
      <<: *worker
      AWS_ACCESS_KEY_ID: vault
      AWS_SECRET_ACCESS_KEY: *vault-password
    volumes: ["${DATA_FOLDER:-./data}:/srv/data:ro"]
    depends_on: *deployed
    healthcheck: *polling

  reports:
    <<: *evoquant
    command: evoquant serve-reports --studies s3://studies --host 0.0.0.0 --port 4300
    environment:
      PREFECT_API_AUTH_STRING: *sign-in
      AWS_ENDPOINT_URL: http://storage:9000
      AWS_ACCESS_KEY_ID: search
      AWS_SECRET_ACCESS_KEY: *search-password
    ports: ["127.0.0.1:${REPORTS_PORT:-4300}:4300"]
    depends_on:
      buckets: {condition: service_completed_successfully}
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/4300"]

  ray-head:
    <<: *evoquant
    command: >
      ray start --head --block --num-cpus 0 --port 6379 --ray-client-server-port 10001
      --include-dashboard false --object-store-memory ${RAY_STORE_BYTES:-2000000000}
    environment: *ray
    shm_size: ${RAY_STORE_BYTES:-2000000000}
    networks: [ray]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/$$HOSTNAME/6379 && </dev/tcp/$$HOSTNAME/10001"]

  ray-worker:
    <<: *evoquant
    command: >
      ray start --address ray-head:6379 --block --num-cpus ${RAY_WORKER_CPUS:-2}
      --node-manager-port 6380 --object-store-memory ${RAY_STORE_BYTES:-2000000000}
    environment: *ray
    shm_size: ${RAY_STORE_BYTES:-2000000000}
    networks: [ray]
    depends_on:
      ray-head: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/$$HOSTNAME/6380"]

networks:
  default: {}
  database: {internal: true}
  ray: {internal: true}

volumes:
  database: {}
  storage: {}
