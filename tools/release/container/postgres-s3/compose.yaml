# The server with a Postgres beside it, and an S3 bucket of yours. First write the
# five files in secrets/, as docs/self-hosting.md shows. Then:
#
#   docker compose run --rm server init --admin NAME
#   docker compose up --detach

name: craft-cloud-postgres-s3

services:
  server:
    extends:
      file: ../compose.yaml
      service: server
    volumes:
      - ./craft-cloud.toml:/etc/craft-cloud/craft-cloud.toml:ro
    secrets: [database-url, bucket-url, bucket-key-id, bucket-key]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: craft
      POSTGRES_DB: craft
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    secrets: [database-password]
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the image is still making the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, craft]
      interval: 5s
      start_period: 1m

volumes:
  data:
  database:

secrets:
  database-password:
    file: secrets/database-password
  database-url:
    file: secrets/database-url
  bucket-url:
    file: secrets/bucket-url
  bucket-key-id:
    file: secrets/bucket-key-id
  bucket-key:
    file: secrets/bucket-key
