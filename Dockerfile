ARG NODE_IMAGE=node:22-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

# The operator runs from the bundle alone, and writes no file.
FROM ${NODE_IMAGE}
WORKDIR /opt/berth
COPY package.json LICENSE ./
COPY bin bin
COPY --from=build /source/dist dist
ENV HOME=/home/node NODE_DISABLE_COMPILE_CACHE=1
USER 1000:1000
EXPOSE 8081 9443
ENTRYPOINT ["node", "/opt/berth/bin/berth.js"]
CMD ["operator"]
