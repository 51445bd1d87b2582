# docs/operate/deploy.md explains each target. Build from the root of the checkout:
#
#   docker build -f deploy/Dockerfile --target cluster -t hecc-cluster .
#   docker build -f deploy/Dockerfile --target server --build-context model=DIR -t hecc-server .
#   docker build -f deploy/Dockerfile --target policy --build-context model=DIR --output . .

# Both versions are part of the enclave's measurement.
ARG GO_IMAGE=golang:1.26.8
ARG GRAMINE_IMAGE=gramineproject/gramine:1.9-noble

FROM ${GO_IMAGE} AS go

FROM go AS build-cluster
WORKDIR /src
COPY go.mod go.sum ./
COPY runtime runtime
COPY cmd cmd
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -o /out/hecc-cluster ./cmd/hecc-cluster

FROM ${GRAMINE_IMAGE} AS build-server
COPY --from=go /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH
ARG ENCLAVE_FLAGS="--cores 4"
WORKDIR /model
# The model's folder holds its plain weights, so it is mounted, and reaches no layer.
RUN --mount=type=bind,from=model,target=/model,rw --mount=type=cache,target=/root/go/pkg/mod \
    go run ./cmd/enclave build ${ENCLAVE_FLAGS} && mkdir -p /out/data && cd enclave && \
    cp server server.manifest.sgx server.sig policy.json data/weights.enc /out/ && chmod -R a+rX /out

FROM scratch AS policy
COPY --from=build-server /out/policy.json /

FROM ${GRAMINE_IMAGE} AS server
COPY --from=build-server /out /enclave
WORKDIR /enclave
EXPOSE 8443
# A volume covers data/, and outlives the image whose weights it must show.
ENTRYPOINT ["/bin/sh", "-c", "ln -sf ../weights.enc data/weights.enc && exec gramine-sgx server"]

FROM scratch AS cluster
COPY --from=go /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-cluster /out/hecc-cluster /hecc-cluster
USER 65532:65532
ENTRYPOINT ["/hecc-cluster"]
