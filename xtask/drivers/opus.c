/* Encodes and decodes chords with noise, at a rate for speech and at one for music. */
#include "sample.h"
#include "opus.h"

enum { RATE = 48000, FRAME = 960 };

static void synthesize(short *sound, unsigned start) {
    static uint32_t noise = 1;
    for (unsigned i = 0; i < FRAME; i++) {
        unsigned time = start + i, note = 3 + time / 12000 % 5;
        noise = noise * 1664525u + 1013904223u;
        sound[2 * i] = (short)(abs((int)(time * note % 800) - 400) * 30 - 6000 + (noise >> 23));
        sound[2 * i + 1] = (short)(abs((int)(time * note % 600) - 300) * 30 - 4500);
    }
}

static int round_trip(int application, int bit_rate, int frames) {
    short sound[2 * FRAME];
    unsigned char packet[1500];
    unsigned sum = 0;
    OpusEncoder *encoder = opus_encoder_create(RATE, 2, application, NULL);
    OpusDecoder *decoder = opus_decoder_create(RATE, 2, NULL);
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bit_rate));
    for (int frame = 0; frame < frames; frame++) {
        synthesize(sound, frame * FRAME);
        int size = opus_encode(encoder, sound, FRAME, packet, sizeof packet);
        if (size < 0 || opus_decode(decoder, packet, size, sound, FRAME, 0) != FRAME) return 2;
        sum += checksum((unsigned char *)sound, sizeof sound);
    }
    printf("%08x\n", sum);
    return 0;
}

int main(int argc, char **argv) {
    int frames = atoi(argv[1]) * 8;
    return round_trip(OPUS_APPLICATION_VOIP, 16000, frames) ||
           round_trip(OPUS_APPLICATION_AUDIO, 128000, frames);
}
