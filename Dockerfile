# Any image with Python 3.11 or newer and its venv module.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/respread
COPY requirements/runtime.txt /src/
RUN /opt/respread/bin/pip install --no-cache-dir --no-deps -r /src/runtime.txt
COPY pyproject.toml README.md /src/
COPY operator /src/operator
RUN /opt/respread/bin/pip install --no-cache-dir --no-deps /src \
    && /opt/respread/bin/pip uninstall --yes pip

FROM ${BASE_IMAGE} AS plain
COPY --from=build /opt/respread /opt/respread
ENV PATH=/opt/respread/bin:$PATH PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# Numeric, so that runAsNonRoot can check it. Any other user works too.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["respread"]
CMD ["run", "--listen=:8080"]

# For `fencing.agents`. It needs a base of Debian 13 or newer, where each agent has its own package.
FROM plain AS agents
ARG AGENTS="ipmilan redfish ilo2 ilo-ssh drac5 apc apc-snmp eaton-snmp eaton-ssh raritan wti"
ARG MORE_AGENTS=""
USER root
# ssh refuses to run as a user with no passwd entry, and libnss-unknown gives every UID one.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libnss-unknown tini \
        $(printf 'fence-agents-%s ' $AGENTS $MORE_AGENTS) \
    && apt-get clean && rm -rf /var/lib/apt/lists/*
USER 65532:65532
# tini reaps the helpers that an agent leaves behind when it times out.
ENTRYPOINT ["tini", "--", "respread"]
CMD ["run", "--listen=:8080"]

FROM plain
