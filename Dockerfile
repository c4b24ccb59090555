FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# Loading the detector leaves its machine code in the install.
RUN python -m venv /opt/benchgate \
    && /opt/benchgate/bin/pip install --no-cache-dir --constraint requirements.lock . \
    && /opt/benchgate/bin/python -c "import benchgate.stats.trend.detectors.default"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp benchgate \
    && install --directory --owner benchgate --group benchgate /data
COPY --from=build /opt/benchgate /opt/benchgate
# Only /tmp is written to, and /data when the store is embedded.
ENV PATH=/opt/benchgate/bin:$PATH \
    BENCHGATE_DATA=/data \
    PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 7420 7421
ENTRYPOINT ["benchgate"]
CMD ["serve", "--listen=0.0.0.0:7420", "--http=0.0.0.0:7421"]
