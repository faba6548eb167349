package connector_test

import (
	"fmt"

	"github.com/weir/weir/connector"
)

func ExampleTLS_Load() {
	_, err := (&connector.TLS{Cert: "client.pem"}).Load()
	fmt.Println(err)
	// Output: tls: cert and key go together
}
