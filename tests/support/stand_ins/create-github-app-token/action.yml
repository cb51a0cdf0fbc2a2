name: create-github-app-token
description: Give the fake server's App token for any key. Like the real action, fail without one.
inputs:
  client-id: { description: Ignored. }
  private-key: { description: Must not be empty. }
  permission-statuses: { description: Ignored. }
outputs:
  token:
    description: The App's token.
    value: ${{ steps.create.outputs.token }}
  app-slug:
    description: The App's slug.
    value: ${{ steps.create.outputs.slug }}
runs:
  using: composite
  steps:
    - id: create
      shell: bash
      env:
        KEY: ${{ inputs.private-key }}
      run: |
        [[ -n $KEY ]]
        printf 'token=%s\nslug=%s\n' "$STAND_IN_APP_TOKEN" "$STAND_IN_APP" >> "$GITHUB_OUTPUT"
