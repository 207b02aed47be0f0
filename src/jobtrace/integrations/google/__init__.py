"""Google Cloud's clients: Vertex AI and BigQuery."""
