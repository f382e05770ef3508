# The server with its default stores, both in the volume "data".
#
#   docker compose run --rm server init --admin NAME
#   docker compose up --detach

name: craft-cloud

services:
  server:
    image: craft-cloud-server
    pull_policy: build
    build:
      context: ..
      dockerfile: container/Containerfile
    restart: unless-stopped
    # Running requests get 20 seconds to finish.
    stop_grace_period: 30s
    ports:
      - "8420:8420"
    volumes:
      - data:/data
      - ./craft-cloud.toml:/etc/craft-cloud/craft-cloud.toml:ro
    read_only: true
    tmpfs:
      - /tmp:mode=1777
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
