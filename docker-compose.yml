# The demo's cube on SQL Server, with each part in its own container: docker compose up --build
# The status page is then at http://127.0.0.1:8234, and the Temporal UI at http://127.0.0.1:8233.
# Analysis Services is simulated.
name: cubekeeper

x-password: &password ${MSSQL_SA_PASSWORD:-Demo-only-Passw0rd}

x-cubekeeper: &cubekeeper
  build: .
  init: true
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    SQL_PASSWORD: *password
  volumes:
    - ./docker/cubekeeper.yaml:/config/cubekeeper.yaml:ro

x-sqlserver: &sqlserver
  image: mcr.microsoft.com/mssql/server:2022-CU20-ubuntu-22.04
  platform: linux/amd64

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 60s

services:
  temporal:
    image: temporalio/temporal:1.7.0
    command: >-
      server start-dev --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
      --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=NORMAL
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      <<: *health
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]

  sqlserver:
    <<: *sqlserver
    environment:
      # Starting this service accepts Microsoft's licence for the Developer edition, which is not for production.
      ACCEPT_EULA: 'Y'
      MSSQL_PID: Developer
      MSSQL_SA_PASSWORD: *password
      SQLCMDPASSWORD: *password
    ports:
      - 127.0.0.1:1433:1433
    volumes:
      - sqlserver:/var/opt/mssql
    healthcheck:
      <<: *health
      test: [CMD, /opt/mssql-tools18/bin/sqlcmd, -C, -b, -U, sa, -Q, SELECT 1]

  create-database:
    <<: *sqlserver
    entrypoint: [/opt/mssql-tools18/bin/sqlcmd, -C, -b, -S, sqlserver, -U, sa, -Q]
    command: ["IF DB_ID('Shop') IS NULL CREATE DATABASE Shop"]
    environment:
      SQLCMDPASSWORD: *password
    depends_on:
      sqlserver: { condition: service_healthy }

  simulator:
    <<: *cubekeeper
    command: sandbox --demo --host 0.0.0.0 --port 2390
    restart: on-failure
    ports:
      - 127.0.0.1:2390:2390
    depends_on:
      create-database: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "fetch('http://127.0.0.1:2390/state').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  apply:
    <<: *cubekeeper
    command: apply
    depends_on:
      temporal: { condition: service_healthy }
      simulator: { condition: service_healthy }

  worker:
    <<: *cubekeeper
    command: worker --host 0.0.0.0 --port 8234 --temporal-ui http://127.0.0.1:8233
    restart: on-failure
    stop_grace_period: 60s
    ports:
      - 127.0.0.1:8234:8234
    healthcheck:
      <<: *health
      timeout: 10s
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8234/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    depends_on:
      apply: { condition: service_completed_successfully }

volumes:
  temporal:
  sqlserver:
