/* Images in the program's memory, each of which ends at an unreadable page. */
#include "cases.h"

static void start(GLenum target) {
    open_gl();
    new_texture(target);
    glEnable(target);
    /* The last texel, which an image that was cut short would lack. */
    glTexCoord3f(.99, .99, .99);
}

#define TEXTURE_SHOWS(color) (cover(), SHOWS(color))

/* `count` texels, of which only the last has the colour. */
static Color *ending_in(Color color, int count) {
    Color *texels = guarded(4 * count);
    texels[count - 1] = color;
    return texels;
}

static void upload(const void *texels) {
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
}

CASE(the_last_row_has_no_padding) {
    start(GL_TEXTURE_2D);
    for (int alignment = 1; alignment <= 8; alignment *= 2) {
        Color color = new_color();
        int row = (9 + alignment - 1) / alignment * alignment;
        char *texels = guarded(row + 9);
        memcpy(texels + row + 6, &color, 3);
        glPixelStorei(GL_UNPACK_ALIGNMENT, alignment);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB, 3, 2, 0, GL_RGB, GL_UNSIGNED_BYTE, texels);
        TEXTURE_SHOWS(color);
    }
}

CASE(skipped_pixels_and_rows_are_not_read) {
    start(GL_TEXTURE_2D);
    Color color = new_color(), *texels = ending_in(color, 3000 + 2);
    /* A page between the two rows. */
    REQUIRE(!mprotect((char *)(texels + 3002) - 8192, 4096, PROT_NONE));
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 3000);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 2);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 7);
    upload(texels - 2 * 3000 - 7);
    TEXTURE_SHOWS(color);
}

CASE(popped_pixel_store_state_counts) {
    start(GL_TEXTURE_2D);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 10);
    glPushClientAttrib(GL_CLIENT_PIXEL_STORE_BIT);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glPixelStorei(GL_UNPACK_SWAP_BYTES, GL_TRUE);
    Color color = new_color();
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_INT_8_8_8_8, ending_in(color, 4));
    TEXTURE_SHOWS(color);
    new_buffer(GL_PIXEL_UNPACK_BUFFER, 16, NULL);
    glPopClientAttrib();
    upload(ending_in(color = new_color(), 12));
    TEXTURE_SHOWS(color);
}

CASE(volumes_skip_images_and_flat_textures_do_not) {
    start(GL_TEXTURE_3D);
    Color color = new_color();
    glPixelStorei(GL_UNPACK_IMAGE_HEIGHT, 5);
    glPixelStorei(GL_UNPACK_SKIP_IMAGES, 3);
    glTexImage3D(GL_TEXTURE_3D, 0, GL_RGBA, 2, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, ending_in(color, 4 * 10 + 4));
    TEXTURE_SHOWS(color);
    glDisable(GL_TEXTURE_3D);
    glEnable(GL_TEXTURE_2D);
    new_texture(GL_TEXTURE_2D);
    upload(ending_in(color = new_color(), 4));
    TEXTURE_SHOWS(color);
}

/* DXT1 blocks, of which the last has one 5-6-5 colour. */
static void *blocks_ending_in(uint16_t color, int count) {
    uint16_t *blocks = guarded(8 * count);
    blocks[4 * (count - 1)] = color;
    return blocks;
}

CASE(compressed_textures_follow_their_block_state) {
    const GLenum format = GL_COMPRESSED_RGB_S3TC_DXT1_EXT;
    start(GL_TEXTURE_2D);
    /* Without the block state, this means nothing to a compressed image. */
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 16);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, format, 8, 8, 0, 32, blocks_ending_in(0xf800, 4));
    TEXTURE_SHOWS(0xff0000ff);
    glPixelStorei(GL_UNPACK_COMPRESSED_BLOCK_WIDTH, 4);
    glPixelStorei(GL_UNPACK_COMPRESSED_BLOCK_HEIGHT, 4);
    glPixelStorei(GL_UNPACK_COMPRESSED_BLOCK_SIZE, 8);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 4);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 4);
    glCompressedTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 8, 8, format, 32, blocks_ending_in(0x07e0, 4 + 4 + 3));
    TEXTURE_SHOWS(0xff00ff00);
}

CASE(bitmaps_are_measured_in_bits) {
    open_gl();
    Color color = new_color();
    glColor4ubv((GLubyte *)&color);
    glWindowPos2i(0, 0);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 80);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 3);
    glPixelStorei(GL_UNPACK_LSB_FIRST, GL_TRUE);
    glBitmap(SIDE, SIDE, 0, 0, 0, 0, memset(guarded(63 * 10 + 9), 255, 63 * 10 + 9));
    glBitmap(0, 0, 0, 0, 1, 1, NULL);
    SHOWS(color);
    color = new_color();
    glColor4ubv((GLubyte *)&color);
    glPolygonStipple(memset(guarded(31 * 10 + 5), 255, 31 * 10 + 5));
    glEnable(GL_POLYGON_STIPPLE);
    cover();
    SHOWS(color);
}

CASE(pixel_pointers_are_offsets_into_a_bound_buffer) {
    start(GL_TEXTURE_2D);
    Color color = clear_to(new_color());
    GLuint buffer = new_buffer(GL_PIXEL_PACK_BUFFER, 256, guarded(256));
    glReadPixels(0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, OFFSET(16));
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
    upload(OFFSET(16));
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    upload(OFFSET(100));
    TEXTURE_SHOWS(0xff000000);
    upload(NULL);
    TEXTURE_SHOWS(color);
}

CASE(a_display_list_unpacks_images_when_it_is_compiled) {
    start(GL_TEXTURE_2D);
    Color color = new_color(), *texels = ending_in(color, 7);
    glNewList(1, GL_COMPILE);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 5);
    upload(texels);
    glEndList();
    texels[6] = 0;
    glCallList(1);
    TEXTURE_SHOWS(color);
}

CASE(direct_state_access_uploads_are_measured_too) {
    GLuint texture;
    start(GL_TEXTURE_2D);
    glCreateTextures(GL_TEXTURE_2D, 1, &texture);
    glTextureStorage2D(texture, 1, GL_RGBA8, 2, 2);
    glTextureParameteriv(texture, GL_TEXTURE_MAG_FILTER, guarded_copy(&(GLint){GL_NEAREST}, 4));
    glBindTextures(0, 1, &texture);
    Color color = new_color();
    glTextureSubImage2D(texture, 0, 0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, ending_in(color, 4));
    TEXTURE_SHOWS(color);
    glClearTexImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, ending_in(color = new_color(), 1));
    TEXTURE_SHOWS(color);
}

CASE(a_proxy_texture_reads_nothing) {
    open_gl();
    glTexImage2D(GL_PROXY_TEXTURE_2D, 0, GL_RGBA, 1024, 1024, 0, GL_RGBA, GL_UNSIGNED_BYTE, guarded(4));
    draw_frames(1);
}

CASE(checksums_leave_the_pack_state_alone) {
    GLint value;
    open_gl();
    Color color = clear_to(new_color()), *seen = guarded(4 * 15);
    glPixelStorei(GL_PACK_ROW_LENGTH, 6);
    glPixelStorei(GL_PACK_SKIP_ROWS, 1);
    glPixelStorei(GL_PACK_SKIP_PIXELS, 1);
    GLuint buffer = new_buffer(GL_PIXEL_PACK_BUFFER, 16, NULL);
    swap();
    glGetIntegerv(GL_PIXEL_PACK_BUFFER_BINDING, &value);
    REQUIRE(value == (GLint)buffer);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    glReadPixels(0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, seen);
    for (int at = 0; at < 15; at++) REQUIRE(seen[at] == (at == 7 || at == 8 || at >= 13 ? color : 0));
    REQUIRE(!glGetError());
    swap();
}
