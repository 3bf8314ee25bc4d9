name: courier

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      # In .env, the address and the port are the host's side. The container's never change.
      COURIER_NOTIFY_HOST: 0.0.0.0
      COURIER_NOTIFY_PORT: "3000"
    ports:
      - "${COURIER_NOTIFY_HOST:-127.0.0.1}:${COURIER_NOTIFY_PORT:-${CHANNELS_PORT:-3000}}:3000"
    volumes:
      - ./config:/settings/config:ro
      - ledger:/data
    restart: unless-stopped
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  ledger:
