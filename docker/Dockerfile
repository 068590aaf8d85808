# From the repository's root: docker build -f docker/Dockerfile -t thresher .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/thresher && /opt/thresher/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/thresher /opt/thresher
RUN useradd --uid 10001 --create-home thresher && install -d -o thresher /data
# The package's folder is read-only, so compiled kernels are kept with the data.
ENV PATH=/opt/thresher/bin:$PATH THRESHER_DATA=/data NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /home/thresher
VOLUME /data
ENTRYPOINT ["thresher"]
CMD ["--help"]
