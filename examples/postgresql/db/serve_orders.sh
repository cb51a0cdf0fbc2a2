#!/bin/sh
# Start PostgreSQL, and orders.py once it has recovered.
sh db/serve.sh &
until pg_isready --quiet --host "$XDG_RUNTIME_DIR"; do
  kill -0 $! || exit
  sleep 0.05
done
exec python3 orders.py
