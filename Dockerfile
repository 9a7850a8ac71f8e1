FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# .git is copied too, so that fanline version names the commit.
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/fanline ./cmd/fanline \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/fanline /usr/local/bin/fanline
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV FANLINE_DATA_DIR=/data
ENV FANLINE_HTTP_ADDR=:7070
ENV FANLINE_GRPC_ADDR=:7071
EXPOSE 7070 7071
ENTRYPOINT ["fanline"]
CMD ["serve"]
