# Every kind of measure group.
warehouse: ${WAREHOUSE}
databases:
  Shop:
    server: { url: https://olap.example.com/OLAP/msmdpump.dll, auth: basic, user: etl, password: '${OLAP_PASSWORD}' }
    timeZone: Europe/Madrid
    schedule: '*/15 * * * *'
    measureGroups:
      - cube: Sales
        name: Orders
        table: dbo.Orders
        staging: stage.Orders
        query: |
          SELECT * FROM {{table}}
          WHERE {{filter}}
        replaces: [Orders]
        adopts: [{ name: Orders 2019, from: 2019-01-01, to: 2019-12-31 }]
        partitions: { by: SoldAt, grain: month, recent: { day: 35, hour: 2 }, retention: 36 months }
      - { cube: Sales, name: Budget, partitions: listed, active: false }
      - { cube: Sales, name: Visits, table: dbo.Visits, lookback: 1 month }
