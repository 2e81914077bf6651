#!/bin/sh
# Prints new passwords for docker-compose.yml. Keep them in .env, and keep that file private.
set -eu
for name in DATABASE_PASSWORD PREFECT_PASSWORD RAY_TOKEN STORAGE_ADMIN_PASSWORD \
    STORAGE_SEARCH_PASSWORD STORAGE_VAULT_PASSWORD STORAGE_SIGNALS_PASSWORD; do
    echo "$name=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')"
done
