"""Print the cases of a sealed holdout. Usage: GATEBOT_HOLDOUT_KEY=... python unseal.py FILE"""

import base64
import hashlib
import json
import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

file = json.loads(Path(sys.argv[1]).read_bytes())
secret = os.environ["GATEBOT_HOLDOUT_KEY"].strip().encode()
key = hashlib.scrypt(secret, salt=bytes.fromhex(file["salt"]), n=2**17, r=8, p=1, maxmem=2**28, dklen=32)

header = {name: value for name, value in file.items() if name not in ("ciphertext", "checksum")}
digest = hashlib.sha256(json.dumps(header, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
nonce = bytes.fromhex(file["nonce"])
content = AESGCM(key).decrypt(nonce, base64.b64decode(file["ciphertext"]), f"sha256:{digest}".encode())

print("\n".join(json.loads(content)["lines"]))  # any judgments are under "qrels"
