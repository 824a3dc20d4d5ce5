# The libraries that mvtta uses. Each comes from the first place that has it: the system, the
# system's package archive where there is apt, or the release that is pinned here.
include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)

set(stb_url https://github.com/nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.tar.gz)
set(stb_sha256 c47cf5abe21e1d620afccd159c23fe71dfa86eb270015a7646a4f79e9bfd5503)
set(json_url https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz)
set(json_sha256 d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
set(cli11_url https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz)
set(cli11_sha256 26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)
set(doctest_url https://github.com/doctest/doctest/archive/refs/tags/v2.4.11.tar.gz)
set(doctest_sha256 632ed2c05a7f53fa961381497bf8069093f0d6628c5f26286161fbd32a560186)
set(utf8proc_url https://github.com/JuliaStrings/utf8proc/archive/v2.8.0.tar.gz)
set(utf8proc_sha256 a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
set(libjpeg-turbo_url https://github.com/libjpeg-turbo/libjpeg-turbo/archive/refs/tags/2.1.5.tar.gz)
set(libjpeg-turbo_sha256 254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c)

option(MVTTA_SYSTEM_LIBRARIES "Take a library from the system if it is there" ON)

# look_for(path|library VARIABLE NAME) looks afresh, first among what was fetched.
macro(look_for kind variable name)
  unset(${variable} CACHE)
  cmake_language(CALL find_${kind} ${variable} ${name} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
                 PATHS ${fetched}/include/${CMAKE_LIBRARY_ARCHITECTURE} ${fetched}/include
                       ${fetched}/lib/${CMAKE_LIBRARY_ARCHITECTURE} ${fetched}/lib)
  if(MVTTA_SYSTEM_LIBRARIES)
    cmake_language(CALL find_${kind} ${variable} ${name})
  endif()
endmacro()

# Each of these sets `found`, and `folders` to the include folders.
macro(find_header header)
  string(MAKE_C_IDENTIFIER "MVTTA_${header}" variable)
  look_for(path ${variable} ${header})
  set(folders ${${variable}})
  set(found ${folders})
endmacro()

macro(find_utf8proc)
  look_for(path MVTTA_UTF8PROC_HEADERS utf8proc.h)
  look_for(library MVTTA_UTF8PROC libutf8proc.a)
  set(folders ${MVTTA_UTF8PROC_HEADERS})
  set(found OFF)
  if(MVTTA_UTF8PROC_HEADERS AND MVTTA_UTF8PROC)
    set(found ON)
  endif()
endmacro()

# IJG's libjpeg has the same file names, and gives other pixels. It cannot build this program.
macro(find_libjpeg_turbo)
  look_for(path MVTTA_JPEG_HEADERS jpeglib.h)
  look_for(path MVTTA_JPEG_CONFIGURATION jconfig.h)
  look_for(library MVTTA_JPEG jpeg)
  set(folders ${MVTTA_JPEG_HEADERS} ${MVTTA_JPEG_CONFIGURATION})
  set(found OFF)
  if(MVTTA_JPEG_HEADERS AND MVTTA_JPEG_CONFIGURATION AND MVTTA_JPEG)
    file(CONFIGURE OUTPUT is_turbo.cpp CONTENT [[
      #include <cstdio>
      #include <jpeglib.h>
      static_assert(LIBJPEG_TURBO_VERSION_NUMBER >= 2001000);
      int main() { return jpeg_skip_scanlines(nullptr, 0); }]])
    try_compile(MVTTA_JPEG_IS_TURBO ${PROJECT_BINARY_DIR}/is_turbo
                ${PROJECT_BINARY_DIR}/is_turbo.cpp LINK_LIBRARIES ${MVTTA_JPEG}
                CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${folders}")
    set(found ${MVTTA_JPEG_IS_TURBO})
  endif()
endmacro()

macro(mvtta_call command)
  cmake_language(CALL ${command} ${ARGN})
endmacro()

# Calls FIND. Until that succeeds, tries the packages that match APT, and then calls RELEASE.
function(require_library)
  cmake_parse_arguments(PARSE_ARGV 0 way "" APT "FIND;RELEASE")
  mvtta_call(${way_FIND})
  if(NOT found)
    fetch_with_apt(${way_APT})
    mvtta_call(${way_FIND})
  endif()
  if(NOT found)
    mvtta_call(${way_RELEASE})
    mvtta_call(${way_FIND})
  endif()
  if(NOT found)
    message(FATAL_ERROR "Cannot use ${way_APT}. Delete ${MVTTA_THIRD_PARTY}, and try again.")
  endif()
  set(MVTTA_HEADER_FOLDERS ${MVTTA_HEADER_FOLDERS} ${folders} PARENT_SCOPE)
endfunction()

# Debian calls it libjpeg62-turbo, and Ubuntu libjpeg-turbo8.
require_library(FIND find_libjpeg_turbo APT "libjpeg(62-turbo|-turbo8)(-dev)?"
                RELEASE build_release libjpeg-turbo -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF)
require_library(FIND find_utf8proc APT libutf8proc-dev RELEASE build_release utf8proc)
require_library(FIND find_header stb/stb_image.h APT libstb-dev RELEASE copy_release stb . stb)
require_library(FIND find_header nlohmann/json.hpp APT nlohmann-json3-dev
                RELEASE copy_release json include/nlohmann nlohmann)
require_library(FIND find_header CLI/CLI.hpp APT libcli11-dev
                RELEASE copy_release cli11 include/CLI CLI)
if(MVTTA_TESTS)
  require_library(FIND find_header doctest/doctest.h APT doctest-dev
                  RELEASE copy_release doctest doctest doctest)
endif()

function(mvtta_use_headers target)
  target_include_directories(${target} SYSTEM PRIVATE ${MVTTA_HEADER_FOLDERS})
endfunction()

# A program takes the static libjpeg-turbo where there is one, and so runs anywhere by itself.
# Debian's cannot go into a shared library, so libmvtta.so takes the shared one: see install.cmake.
string(REGEX REPLACE "[.]so$" ".a" static_jpeg ${MVTTA_JPEG})
if(NOT EXISTS ${static_jpeg})
  set(static_jpeg ${MVTTA_JPEG})
endif()
add_library(mvtta_jpeg INTERFACE)
target_link_libraries(mvtta_jpeg INTERFACE ${CMAKE_DL_LIBS}
                      $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${static_jpeg},${MVTTA_JPEG}>)
file(SHA256 ${MVTTA_JPEG} jpeg_hash)
set_property(SOURCE src/images/jpeg.cpp PROPERTY COMPILE_DEFINITIONS MVTTA_JPEG_SHA256="${jpeg_hash}")
