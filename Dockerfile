# Gives the same files as `npm run image`, for machines that are not Linux and for other architectures.
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/image/main.ts --unpacked /image --require-licences && chmod -R a+rX /image

FROM scratch
COPY --from=build /image /
# glibc would otherwise keep a pool of freed memory for each thread.
ENV PATH=/usr/local/bin MALLOC_ARENA_MAX=1
USER 65532:65532
CMD ["etcd-operator"]
