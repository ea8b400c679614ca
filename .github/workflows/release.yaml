# Publishes the image, the charts and the npm package for a tag such as v1.2.3. CONTRIBUTING.md has the steps.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the package and the charts have the tag's version
        id: names
        run: |
          version="${GITHUB_REF_NAME#v}"
          check() {
            actual="$(yq --unwrapScalar --output-format=yaml ".$2" "$1")"
            if [ "$actual" != "$version" ]; then
              echo "::error file=$1::$2 is $actual, but the tag is $GITHUB_REF_NAME."
              exit 1
            fi
          }
          check package.json version
          for chart in deploy/helm/*/Chart.yaml; do
            check "$chart" version
            check "$chart" appVersion
          done
          echo "version=$version" >> "$GITHUB_OUTPUT"
          # An image's name must be in lower case, and an owner's name need not be.
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"

  test:
    needs: version
    uses: ./.github/workflows/lab.yaml
    with:
      command: .ci/run
      timeout-minutes: 60

  image:
    needs: [version, test]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.registry }}/etcd-operator:${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The image is assembled from the build stage's own Node.js, so that stage must run on each architecture.
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.IMAGE }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ needs.version.outputs.version }}
      - name: Check that the image starts on each architecture
        run: |
          for platform in linux/amd64 linux/arm64; do
            docker run --rm --pull=always --platform="$platform" "$IMAGE" etcd-operator --help
          done

  chart:
    needs: [version, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ needs.version.outputs.registry }}
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - name: Make the published image the chart's default
        run: yq --inplace '.image.repository = strenv(REGISTRY) + "/etcd-operator"' deploy/helm/etcd-operator/values.yaml
      - name: Publish the charts
        env:
          TOKEN: ${{ github.token }}
        run: |
          echo "$TOKEN" | helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          for chart in etcd-operator etcd-cluster; do
            helm package "deploy/helm/$chart"
            helm push "$chart-$VERSION.tgz" "oci://$REGISTRY/charts"
          done

  # This job is last because npm never lets a version be published twice.
  package:
    needs: chart
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write # npm trusts this workflow's identity, so there is no token to store.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          # Trusted publishing needs npm 11.5.1, which the newest Node.js 24 has.
          node-version: 24
          check-latest: true
          registry-url: https://registry.npmjs.org
          package-manager-cache: false
      - run: npm ci
      - name: Name this repository in the package, as trusted publishing requires
        run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      # npm adds a provenance statement if the repository is public.
      - run: npm publish --access public
