# See docs/deployment.md. `docker compose logs dashboard` shows the link with its token.
x-bystander: &bystander
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - ${AUDITS:-audits}:/audits
    - ${DATA:-data}:/data:ro
    - cache:/cache

services:
  dashboard:
    <<: *bystander
    command: [serve, "/audits/${AUDIT:?Name the audit to serve, as in AUDIT=mine}", --host, 0.0.0.0, --no-worker]
    environment:
      BYSTANDER_TOKEN: ${BYSTANDER_TOKEN:-}
    ports:
      - 127.0.0.1:8501:8501

  worker:
    <<: *bystander
    command: [worker, "/audits/${AUDIT:?Name the audit to serve, as in AUDIT=mine}"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  audits:
  data:
  cache:
