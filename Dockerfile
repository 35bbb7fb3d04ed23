# Debian, because Temporal's native core needs glibc.
FROM node:22.22.3-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
# --build-arg LEAN=1 leaves out DuckDB and the demo's Temporal server.
ARG LEAN
# Temporal's native core comes built for five platforms, and the image runs on one.
RUN npm run build \
  && npm prune --omit=dev ${LEAN:+--omit=optional} --ignore-scripts \
  && find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
    ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM base
# The native core reads the system's certificates to reach Temporal over TLS.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
RUN ln -s /app/dist/cli/main.js /usr/local/bin/cubekeeper
ENV NODE_ENV=production
USER node
# Mount cubekeeper.yaml here.
WORKDIR /config
# The status page, once the worker is given --host 0.0.0.0.
EXPOSE 8234
ENTRYPOINT ["cubekeeper"]
CMD ["worker"]
