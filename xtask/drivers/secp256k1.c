/* Makes keys, signs with each and verifies. The crate puts a prefix on every name. */
#include "sample.h"
#include "secp256k1_preallocated.h"

#define S(name) rustsecp256k1_v0_14_##name

int main(int argc, char **argv) {
    void *room = malloc(S(context_preallocated_size)(SECP256K1_CONTEXT_NONE));
    S(context) *context = S(context_preallocated_create)(room, SECP256K1_CONTEXT_NONE);
    int count = atoi(argv[1]) * 50;
    unsigned char *text = sample(count + 64);
    unsigned sum = 0;
    for (int i = 0; i < count; i++) {
        const unsigned char *secret = text + i, *message = secret + 32;
        S(pubkey) key;
        S(ecdsa_signature) signature;
        if (!S(ec_pubkey_create)(context, &key, secret)) return 2;
        if (!S(ecdsa_sign)(context, &signature, message, secret, NULL, NULL)) return 3;
        if (!S(ecdsa_verify)(context, &signature, message, &key)) return 4;
        sum += checksum(signature.data, sizeof signature.data);
    }
    printf("%08x\n", sum);
}
