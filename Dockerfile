FROM python:3.13-slim
RUN useradd --uid 1000 bitprint && install -d -o bitprint /data /var/cache/bitprint

COPY pyproject.toml README.md LICENSE /build/
COPY src /build/src
RUN pip install --no-cache-dir "/build[server,heic]" && rm -r /build

USER 1000
ENV BITPRINT_CACHE=/var/cache/bitprint
# Compile the kernels now, so that a container starts in seconds.
RUN python -c "from bitprint import Gallery; from bitprint.server.workers import warm_up; warm_up(Gallery())"

VOLUME /data
EXPOSE 4212
# On this address the server refuses to start unless BITPRINT_API_KEY is set.
ENTRYPOINT ["bitprint", "serve", "/data/gallery", "--host", "0.0.0.0"]
