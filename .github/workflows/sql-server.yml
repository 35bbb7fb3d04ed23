# The tests that run on every warehouse, on a real SQL Server. Start it from the Actions tab.
name: SQL Server

on: workflow_dispatch

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    services:
      sqlserver:
        image: mcr.microsoft.com/mssql/server:2022-CU20-ubuntu-22.04
        env:
          # Running this workflow accepts Microsoft's licence for the Developer edition.
          ACCEPT_EULA: 'Y'
          MSSQL_PID: Developer
          # The container lasts for one job, and only the runner reaches it.
          MSSQL_SA_PASSWORD: Test-only-Passw0rd
          SQLCMDPASSWORD: Test-only-Passw0rd
        ports:
          - 127.0.0.1:1433:1433
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -C -b -U sa -Q 'SELECT 1'"
          --health-interval 5s --health-timeout 5s --health-retries 24
    env:
      CUBEKEEPER_TEST_SQLSERVER: Server=127.0.0.1,1433;User Id=sa;Password=Test-only-Passw0rd;TrustServerCertificate=true
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: temporalio/setup-temporal@v0
      - run: npm ci
      - name: The warehouse suite
        run: npx vitest run test/warehouse
      - name: The passes that run on every warehouse
        if: ${{ !cancelled() }}
        run: grep -rlE 'describeOn|testOn' test/passes test/promises | xargs npx vitest run
      - name: The live suite, with the simulator reading SQL Server
        if: ${{ !cancelled() }}
        run: npm run test:live
