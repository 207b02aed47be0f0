apiVersion: 1

providers:
  - name: jobtrace
    folder: jobtrace
    type: file
    options:
      path: /etc/jobtrace/dashboards
