orders:
  type: orders.datasets.RemoteOrders
  seconds: 2
