# The config of docker-compose.yml. The simulator creates these tables and keeps feeding them.
warehouse: Server=sqlserver,1433;Database=Shop;User Id=sa;Password="${SQL_PASSWORD}";TrustServerCertificate=true
databases:
  Shop:
    server: { url: 'http://simulator:2390/OLAP/msmdpump.dll' }
    schedule: '@every 30s'
    measureGroups:
      - cube: Sales
        name: Orders
        table: shop.orders
        staging: shop_stage.orders
        replaces: [Orders]
        partitions: { by: happened_at, grain: month, recent: { day: 3, hour: 2 } }
      - cube: Sales
        name: Visits
        table: shop.visits
        staging: shop_stage.visits
        replaces: [Visits]
        partitions: { by: happened_at, grain: day, recent: { hour: 2 } }
      - cube: Sales
        name: Refunds
        table: shop.refunds
        replaces: [Refunds]
        partitions: { by: date_key, key: yyyymmdd, grain: month }
