# docker compose -f docker/compose.yaml up --detach
name: fieldwork
services:
  fieldwork:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: fieldwork
    # Plain HTTP, so on the host's loopback only. docs/server.md shows how to serve other machines.
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
volumes:
  data:
