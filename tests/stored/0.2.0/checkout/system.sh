
sed -E "s/\"input\".*/\"scores\": {\"accuracy\": $(cat score)}}/" "$GATEBOT_CASES" > "$GATEBOT_OUT"
