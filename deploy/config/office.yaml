kind: channel
id: office
type: smtp
displayName: Office mail
from: "Build agent <agent@example.org>"
host: mail.example.org
port: 587
secure: false  # STARTTLS. With true, TLS from the first byte, usually on port 465
auth:
  # The names of variables, not their values.
  userEnv: OFFICE_USER
  passEnv: OFFICE_PASS
