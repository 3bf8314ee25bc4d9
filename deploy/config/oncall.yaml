kind: recipient
id: oncall
displayName: On call
channels:
  office:
    email: oncall@example.org
